"""The simulator that a choice of back ends stands for."""

from toyblocks.config.backends import Backends
from toyblocks.sim.mujoco_batch import MujocoSimulator
from toyblocks.sim.simulator import Simulator


def open_simulator(backends: Backends) -> Simulator:
    if backends.physics == "mujoco":
        return MujocoSimulator()
    from toyblocks.sim.mujoco_warp import WarpSimulator  # MuJoCo Warp takes seconds to import

    return WarpSimulator(backends.device, deterministic=backends.deterministic)
