"""Boards with growth rings and fine pores."""

import numpy as np

from toyblocks.render.assets.materials import TEXTURE_SIZE, Material
from toyblocks.render.assets.materials._patterns import DOWN, pick, ramp, random_noise

SPECIES = [(196, 148, 96), (214, 180, 134), (168, 112, 68), (122, 82, 54), (178, 138, 100), (150, 130, 112)]
ROUGHNESS = (0.6, 0.16)
LIGHTEST = 1.15  # factors on the species' colour
DARKEST = 0.5
DARK_SATURATION = np.float32(1.25)  # a power on that colour

RING_COUNTS = (22, 44)  # to a side
WAVES = (1.2, 5, 2.0)
WAVE_HEIGHTS = (0.6, 1.3)  # in rings
RING_END_SHARPNESS = 6  # dark latewood gives way to the next year's earlywood within one over this of a ring
PORES = (10, 200)
STREAKS = (1.5, 12)

BOARD_COUNTS = [1, 4, 4, 8]

#: Shares of the way from the lightest colour to the darkest.
EARLYWOOD = 0.25
LATEWOOD_CONTRAST = 0.5
PORE_CONTRAST = 0.1
STREAK_CONTRAST = 0.11
BOARD_DEVIATION = 0.09
JOINT_CONTRAST = 0.4


def _latewood(rng: np.random.Generator) -> np.ndarray:
    years = int(rng.integers(*RING_COUNTS)) * DOWN + rng.uniform(*WAVE_HEIGHTS) * random_noise(rng, WAVES)
    season = years - np.floor(years)
    return season**2 * np.minimum(RING_END_SHARPNESS * (1 - season), 1)


def make(rng: np.random.Generator) -> Material:
    colour = pick(rng, SPECIES)
    boards = int(rng.choice(BOARD_COUNTS))
    darkness = EARLYWOOD + LATEWOOD_CONTRAST * _latewood(rng)
    darkness += PORE_CONTRAST * random_noise(rng, PORES)
    darkness += STREAK_CONTRAST * random_noise(rng, STREAKS)
    if boards > 1:
        for board in darkness.reshape(boards, -1, TEXTURE_SIZE):
            board[:] = np.roll(board, rng.integers(TEXTURE_SIZE), axis=1) + rng.normal(0, BOARD_DEVIATION)
            board[0] += JOINT_CONTRAST
    return Material(ramp(LIGHTEST * colour, colour**DARK_SATURATION * DARKEST, darkness), ROUGHNESS)
