"""Running recorded actions again."""

from dataclasses import replace

import numpy as np

from toyblocks.config.backends import AUTO, Backends
from toyblocks.motion.wander import disturbed
from toyblocks.sim.selection import open_simulator
from toyblocks.sim.simulator import Trace
from toyblocks.world.scene import Scene


def replay(scene: Scene, actions: np.ndarray, backends: Backends = AUTO) -> Trace:
    """The states after each of `actions` (T, J + 1), from a reset to `scene` and under its disturbances.

    They are the recorded ones bit for bit if `backends` made the recording and `replays_exactly`; otherwise only close.
    """
    simulator = open_simulator(backends)
    simulator.reset(0, scene)
    simulator.send(0, disturbed(actions, scene.disturbances, scene.fps))
    return replace(simulator.advance()[0], actions=actions.astype(np.float32))
