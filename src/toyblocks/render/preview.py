"""Pictures of a look on made-up scenes, with no planning or physics: a contact sheet, or a render over a photo."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from toyblocks.keys import keyed_rng
from toyblocks.poses import axis_rotation, matrix_to_quat, transform
from toyblocks.render import shots
from toyblocks.render.look.cameras import Variation
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import Look
from toyblocks.render.renderer import Renderer
from toyblocks.robots import Robot
from toyblocks.world.blocks import COLOURS, GLYPHS, blocks_from_names
from toyblocks.world.orientations import MATRICES
from toyblocks.world.scene import Scene

SHEET_WIDTH = 1400  # pixels that a row of the sheet stays within, if one draw does
GAP = 4  # pixels between draws

READABLE = MATRICES[1]
EACH_KIND = 3  # glyph blocks in a sample scene, and as many colour blocks
#: Where the blocks lie, as shares of the workspace from its centre: a stack of two, and four clear of the gripper.
STACK = np.array([0.0, 0.0])
SPOTS = np.array([[-0.31, -0.33], [-0.25, 0.33], [0.31, -0.31], [0.34, 0.29]])
SCATTER = 0.06  # in the same shares
MOST_YAW = 0.4  # rad
HOVER = 4.0  # edges from the table up to the tool

RENDER_SHARE = 0.5  # in a blend with a photo
OUTLINE_COLOUR = (255, 0, 255)
OUTLINED_SIDE = 500  # pixels of a picture's shorter side for each pixel of an outline's width


def _reaching(robot: Robot, point: np.ndarray) -> np.ndarray:
    """Joint angles that bring the tool to `point`, turned about as it is at home."""
    from scipy.optimize import least_squares

    home = robot.arm.home
    wanted = transform(robot.tool_transform(home)[:3, :3], point)
    weights = np.array([0.05, 0.05, 0.05, 1.0])  # m of position that one radian of each axis is worth

    def errors(arm: np.ndarray) -> np.ndarray:
        return ((robot.tool_transform(arm) - wanted)[:3] * weights).ravel()

    return least_squares(errors, home, bounds=(robot.arm.lower, robot.arm.upper)).x


def sample_scene(robot: Robot, table_height: float, *key: int | str) -> Scene:
    """A stack of two under the gripper, and four blocks around it."""
    rng = keyed_rng(*key)
    workspace = robot.workspace
    glyphs = rng.choice(list(GLYPHS.lower()), EACH_KIND, replace=False).tolist()
    colours = rng.choice(COLOURS, EACH_KIND, replace=False).tolist()
    blocks = blocks_from_names([*glyphs, *colours])
    edge = float(np.mean(workspace.block_size))

    shares = np.vstack([STACK, rng.permutation(SPOTS)])
    shares += rng.uniform(-SCATTER, SCATTER, shares.shape)
    stack, *others = workspace.centre + shares * (workspace.upper - workspace.lower)
    places = np.array([stack, stack, *others])
    heights = np.full(len(blocks), table_height + edge / 2)
    heights[1] += edge
    upright = np.array([*[READABLE] * EACH_KIND, *rng.choice(MATRICES, EACH_KIND)])
    turns = axis_rotation(2, rng.uniform(-MOST_YAW, MOST_YAW, len(blocks)))
    poses = np.column_stack([places, heights, matrix_to_quat(turns @ upright)])
    arm = _reaching(robot, np.append(stack, table_height + HOVER * edge))
    return Scene(blocks, np.full(len(blocks), edge), poses, table_height, arm=arm, robot=robot)


def contact_sheet(
    look: Look, robot: Robot, cameras: Sequence[str], size: tuple[int, int], draws: int, seed: int, table_height: float
) -> Image.Image:
    """`draws` draws in rows, each with its cameras side by side."""
    width = len(cameras) * size[0] + GAP
    height = size[1] + GAP
    columns = min(max(SHEET_WIDTH // width, 1), draws)
    rows = -(-draws // columns)
    sheet = Image.new("RGB", (columns * width - GAP, rows * height - GAP), "white")
    for index in range(draws):
        key = (seed, index, "preview")
        scene = sample_scene(robot, table_height, *key)
        drawn = draw_look(look, key, scene, scene.poses[None], size)
        pictures = Renderer(scene, drawn, cameras, size).render(scene.arm, scene.fingers, scene.poses)
        row, column = divmod(index, columns)
        sheet.paste(Image.fromarray(np.hstack(list(pictures.values()))), (column * width, row * height))
    return sheet


def _outlines(mask: np.ndarray) -> np.ndarray:
    """(H, W) booleans around the robot."""
    from scipy.ndimage import binary_dilation

    robot = mask == shots.ROBOT
    width = max(min(mask.shape) // OUTLINED_SIDE, 1)
    return binary_dilation(robot, iterations=width) & ~robot


def over_photo(look: Look, camera: str, scene: Scene, photo: Image.Image) -> Image.Image:
    """Two by two: the photo, the render, their blend, and the photo with the rendered robot's outline.

    The camera is exactly as calibrated, whatever its `vary`.
    """
    steady = look.cameras[camera].model_copy(update={"vary": Variation()})
    drawn = look.model_copy(update={"cameras": {camera: steady}}).draw(scene, size=photo.size)
    renderer = Renderer(scene, drawn, [camera], photo.size)
    render = renderer.render(scene.arm, scene.fingers, scene.poses)[camera]
    _, mask = renderer.views[camera].labels()

    real = np.asarray(photo)
    share = np.where(mask == shots.BACKDROP, 0.0, RENDER_SHARE)[..., None]
    blend = np.round(share * render + (1 - share) * real).astype(np.uint8)
    outlined = real.copy()
    outlined[_outlines(mask)] = OUTLINE_COLOUR
    return Image.fromarray(np.vstack([np.hstack([real, render]), np.hstack([blend, outlined])]))


def bare_scene(robot: Robot, state: np.ndarray, table_height: float) -> Scene:
    """The robot and its table, with no blocks. `state` is the arm's joint angles, then the opening."""
    scene = Scene((), np.zeros(0), np.zeros((0, 7)), table_height, robot=robot)
    return replace(scene, arm=state[:-1], fingers=robot.gripper.joints(state[-1]))
