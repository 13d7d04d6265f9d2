"""A contact sheet of a look: several draws of it on made-up scenes, with no planning or physics."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from toyblocks.keys import keyed_rng
from toyblocks.poses import axis_rotation, matrix_to_quat
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import Look
from toyblocks.render.renderer import Renderer
from toyblocks.robots.panda import tool_transform
from toyblocks.world.blocks import COLOURS, GLYPHS, blocks_from_names
from toyblocks.world.orientations import MATRICES
from toyblocks.world.scene import Scene

SHEET_WIDTH = 1400  # pixels that a row of the sheet stays within, if one draw does
GAP = 4  # pixels between draws
REACHING = np.array([0.0, 0.08, 0.0, -2.3, 0.0, 2.38, np.pi / 4])  # the gripper points down, a hand above the table
READABLE = MATRICES[1]
_SPOTS = np.array([[0.4, -0.17], [0.42, 0.17], [0.6, -0.16], [0.61, 0.15]])  # m, clear of the gripper's sweep


def sample_set(*key: int | str) -> Scene:
    """A stack of two under the gripper, and four blocks around it."""
    rng = keyed_rng(*key)
    names = [*rng.choice(list(GLYPHS.lower()), 3, replace=False), *rng.choice(COLOURS, 3, replace=False)]
    arm, size = REACHING + rng.uniform(-0.12, 0.12) * np.eye(7)[0], 0.04
    spots = np.vstack([[tool_transform(arm)[:2, 3]] * 2, rng.permutation(_SPOTS) + rng.uniform(-0.03, 0.03, (4, 2))])
    heights = size * np.array([0.5, 1.5, 0.5, 0.5, 0.5, 0.5])
    upright = np.array([READABLE, READABLE, READABLE, *rng.choice(MATRICES, 3)])
    quats = matrix_to_quat(axis_rotation(2, rng.uniform(-0.4, 0.4, 6)) @ upright)
    return Scene(
        blocks_from_names(list(map(str, names))), np.full(6, size), np.column_stack([spots, heights, quats]), arm=arm
    )


def contact_sheet(look: Look, cameras: Sequence[str], size: tuple[int, int], draws: int, seed: int) -> Image.Image:
    """`draws` draws in rows, each with its cameras side by side."""
    width, height = len(cameras) * size[0] + GAP, size[1] + GAP
    columns = min(max(SHEET_WIDTH // width, 1), draws)
    sheet = Image.new("RGB", (columns * width - GAP, -(-draws // columns) * height - GAP), "white")
    for index in range(draws):
        scene = sample_set(seed, index, "preview")
        drawn = draw_look(look, (seed, index, "preview"), scene, scene.poses[None], size)
        pictures = Renderer(scene, drawn, cameras, size).render(scene.arm, scene.fingers, scene.poses)
        sheet.paste(
            Image.fromarray(np.hstack(list(pictures.values()))), (index % columns * width, index // columns * height)
        )
    return sheet
