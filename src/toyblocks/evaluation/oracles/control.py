"""Writing a controller as a generator, which yields an action (8,) and is sent the scene that follows it."""

from collections.abc import Generator

import numpy as np

from toyblocks.motion.following import follow
from toyblocks.motion.queries import Asking
from toyblocks.motion.timing import GRIPPER_SPEED, minimum_jerk
from toyblocks.robots.panda import FPS, GRIPPER_OPEN, tool_transform
from toyblocks.vecgen.engine import Engine
from toyblocks.vecgen.verify import at_rest
from toyblocks.world.facts import held_block
from toyblocks.world.scene import Scene

type Control[Result] = Generator[np.ndarray, Scene, Result]

BRAKE_TICKS = 8
SETTLE_TICKS = (6, 75)  # at least, which outlasts the `latency` suite's delay, and at most
RISE, RISE_TICKS = 0.1, 25  # m


def think[Result](question: Asking[Result]) -> Result:
    """Answer the queries of a planner or a skill, apart from any environment."""
    return Engine().run([question])[0]


def run(actions: np.ndarray, scene: Scene) -> Control[Scene]:
    for action in actions:
        scene = yield action
    return scene


def brake(previous: np.ndarray, last: np.ndarray, scene: Scene) -> Control[Scene]:
    """From the last two actions, slow the arm to a halt, and wait for the blocks to come to rest."""
    speed = np.append((last - previous)[:7], 0)
    path = last + np.cumsum(np.linspace(1, 0, BRAKE_TICKS + 1)[1:, None] * speed, axis=0)
    scene, still = (yield from run(path, scene)), 0
    for _ in range(SETTLE_TICKS[1]):
        scene = yield path[-1]
        if (still := still + 1 if at_rest(scene) else 0) >= SETTLE_TICKS[0]:
            break
    return scene


def withdraw(scene: Scene, keep: bool = True) -> Control[Scene]:
    """Raise the hand straight up. It opens first, unless it holds a block and is to `keep` it."""
    start = np.append(scene.arm, scene.last_action[7])
    width = 0.0 if keep and held_block(scene) is not None else GRIPPER_OPEN
    opened, tool = np.append(scene.arm, width), tool_transform(scene.arm)
    path = list(np.linspace(start, opened, int(np.ceil(abs(width - start[7]) / GRIPPER_SPEED * FPS)) + 2)[1:])
    for height in tool[2, 3] + RISE * minimum_jerk(np.linspace(0, 1, RISE_TICKS)):
        tool[2, 3] = height
        path.append(np.append(follow(tool, path[-1][:7]), width))
    scene = yield from run(np.array(path), scene)
    return (yield from brake(path[-1], path[-1], scene))
