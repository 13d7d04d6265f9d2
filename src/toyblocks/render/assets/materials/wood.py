"""Boards with growth rings and fine pores."""

import numpy as np

from toyblocks.render.assets.materials._noise import DOWN, TEXTURE_SIZE, Material, noise, pick, ramp, shifted

SPECIES = [(196, 148, 96), (214, 180, 134), (168, 112, 68), (122, 82, 54), (178, 138, 100), (150, 130, 112)]


def make(rng: np.random.Generator) -> Material:
    light, boards = pick(rng, SPECIES), int(rng.choice([1, 4, 4, 8]))
    rings = int(rng.integers(22, 44)) * DOWN + rng.uniform(0.6, 1.3) * shifted(rng, noise(1.2, 5, 2.0))
    rings -= np.floor(rings)
    latewood = rings**2 * np.minimum(6 * (1 - rings), 1)
    share = 0.25 + 0.5 * latewood + 0.1 * shifted(rng, noise(10, 200)) + 0.11 * shifted(rng, noise(1.5, 12))
    if boards > 1:
        for board in share.reshape(boards, -1, TEXTURE_SIZE):
            board[:] = np.roll(board, rng.integers(TEXTURE_SIZE), axis=1) + rng.normal(0, 0.09)
            board[0] += 0.4
    return Material(ramp(1.15 * light, light ** np.float32(1.25) * 0.5, share), roughness=(0.6, 0.16))
