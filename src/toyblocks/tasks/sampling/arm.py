"""How the arm starts: near its home pose and above the blocks, at times with one in its hand."""

from dataclasses import replace

import numpy as np

from toyblocks.poses import matrix_to_quat
from toyblocks.robots import Robot
from toyblocks.world import orientations
from toyblocks.world.scene import Scene

#: Radians either side of home: for the first joint, those in between, and the last.
BASE_SPREAD = 0.25
MIDDLE_SPREAD = 0.15
WRIST_SPREAD = 0.4
HOLDING_SPREAD = 0.2  # for the first and the last alone, which keeps a held block level and under 30 degrees askew

CLEARANCE = 0.05  # m from the highest block up to the hand, for a robot of scale 1
LIFTS = np.linspace(0, 1, 9)  # the shares of the way up that are tried
MOST_LIFT = 0.9  # of the way to the raised pose, so that even the highest start varies
GRIPPING = 0.0  # the opening that is commanded while a block is held


def _lifted(robot: Robot, near_home: np.ndarray, top: float) -> np.ndarray:
    """The joint angles, moved towards the raised pose until the hand is clear above z = `top`."""
    outline = np.pad(robot.gripper.outline, ((0, 0), (0, 1)), constant_values=1)
    to_raised = robot.arm.home + robot.arm.lift - near_home
    for lift in LIFTS:
        arm = near_home + lift * to_raised * MOST_LIFT
        lowest = (outline @ robot.tool_transform(arm)[2]).min()
        if lowest >= top + CLEARANCE * robot.workspace.scale:
            break
    return arm.astype(np.float32).astype(float)  # as an action holds it, so that standing still is exact


def _near_home(robot: Robot, spreads: tuple[float, float, float], rng: np.random.Generator) -> np.ndarray:
    first, middle, last = spreads
    spread = np.array([first, *[middle] * (robot.joint_count - 2), last])
    drawn = robot.arm.home + spread * rng.uniform(-1, 1, robot.joint_count)
    return drawn.clip(robot.arm.plan_lower, robot.arm.plan_upper)


def with_open_hand(scene: Scene, rng: np.random.Generator) -> Scene:
    """The scene with the arm in a pose of its own."""
    top = float((scene.poses[:, 2] + scene.sizes / 2).max())
    near_home = _near_home(scene.robot, (BASE_SPREAD, MIDDLE_SPREAD, WRIST_SPREAD), rng)
    return replace(scene, arm=_lifted(scene.robot, near_home, top))


def with_block_in_hand(scene: Scene, slot: int, rng: np.random.Generator) -> Scene:
    """The scene with the fingers closed on the block in `slot`, which keeps its orientation."""
    robot = scene.robot
    edge = float(scene.sizes[slot])
    top = np.delete(scene.poses[:, 2] + scene.sizes / 2, slot).max(initial=scene.table_height)
    arm = _lifted(robot, _near_home(robot, (HOLDING_SPREAD, 0, HOLDING_SPREAD), rng), top + edge / 2)
    tool = robot.tool_transform(arm)
    tool_rotation = tool[:3, :3]
    nearest, _ = orientations.nearest(np.stack([matrix_to_quat(tool_rotation), scene.poses[slot, 3:]]))
    tool_squared, block_squared = orientations.MATRICES[nearest]
    poses = scene.poses.copy()
    poses[slot, :3] = tool[:3, 3] + tool_rotation @ robot.gripper.grip_centre(edge)
    poses[slot, 3:] = matrix_to_quat(tool_rotation @ tool_squared.T @ block_squared)
    return replace(scene, poses=poses, arm=arm, fingers=robot.gripper.joints(edge), command=np.append(arm, GRIPPING))
