"""Running recorded actions again."""

import numpy as np

from toyblocks.sim.mujoco_batch import MujocoSimulator
from toyblocks.sim.simulator import Trace
from toyblocks.world.scene import Scene


def replay(scene: Scene, actions: np.ndarray) -> Trace:
    """The states after each of `actions` (T, 8), from a reset to `scene`."""
    simulator = MujocoSimulator()
    simulator.reset(0, scene)
    simulator.send(0, actions)
    return simulator.advance()[0]
