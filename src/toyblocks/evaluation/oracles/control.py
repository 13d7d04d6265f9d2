"""Writing a controller as a generator, which yields an action (J + 1,) and is sent the scene that follows it."""

from collections.abc import Generator

import numpy as np

from toyblocks.motion.following import follow
from toyblocks.motion.queries import Asking
from toyblocks.motion.timing import minimum_jerk
from toyblocks.vecgen.engine import Engine
from toyblocks.vecgen.verify import at_rest
from toyblocks.world.facts import held_block
from toyblocks.world.scene import Scene

type Control[Result] = Generator[np.ndarray, Scene, Result]

BRAKE_SECONDS = 0.32
REST_SECONDS = 0.24  # for which the blocks must have been still; it outlasts the `latency` suite's delay
LONGEST_SETTLING = 3.0  # s
RISE = 0.1  # m by which the hand withdraws, at a workspace scale of 1
RISE_SECONDS = 1.0


def solve[Result](question: Asking[Result]) -> Result:
    """Answer the queries of a planner or a skill, apart from any environment."""
    (result,) = Engine().run([question])
    return result


def run(actions: np.ndarray, scene: Scene) -> Control[Scene]:
    for action in actions:
        scene = yield action
    return scene


def stay(seconds: float, scene: Scene) -> Control[Scene]:
    return run(np.tile(scene.last_action, (scene.clock.frames(seconds), 1)), scene)


def brake(previous: np.ndarray, last: np.ndarray, scene: Scene) -> Control[Scene]:
    """From the last two actions, slow the arm to a halt, and wait for the blocks to come to rest."""
    clock = scene.clock
    arm_step = np.append((last - previous)[:-1], 0)
    slowing = np.linspace(1, 0, clock.frames(BRAKE_SECONDS) + 1)[1:, None]
    path = last + np.cumsum(slowing * arm_step, axis=0)
    scene = yield from run(path, scene)

    ticks_at_rest = 0
    for _ in range(clock.frames(LONGEST_SETTLING)):
        scene = yield path[-1]
        ticks_at_rest = ticks_at_rest + 1 if at_rest(scene) else 0
        if ticks_at_rest >= clock.frames_covering(REST_SECONDS):
            break
    return scene


def withdraw(scene: Scene, keep: bool = True) -> Control[Scene]:
    """Raise the hand straight up. It opens first, unless it holds a block and is to `keep` it."""
    robot = scene.robot
    first_opening = scene.last_action[-1]
    opening = 0.0 if keep and held_block(scene) is not None else robot.gripper.max_opening
    opening_ticks = scene.clock.frames_covering(abs(opening - first_opening) / robot.gripper.speed) + 1
    openings = np.linspace(first_opening, opening, opening_ticks + 1)[1:]
    path = [np.append(scene.arm, value) for value in openings]

    tool = robot.tool_transform(scene.arm)
    shares = minimum_jerk(np.linspace(0, 1, scene.clock.frames(RISE_SECONDS)))
    for height in tool[2, 3] + robot.workspace.scale * RISE * shares:
        tool[2, 3] = height
        path.append(np.append(follow(tool, path[-1][:-1], robot), opening))
    scene = yield from run(np.array(path), scene)
    return (yield from brake(path[-1], path[-1], scene))
