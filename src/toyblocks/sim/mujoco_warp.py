"""The MuJoCo Warp back end, on a GPU or on Warp's CPU device."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from toyblocks.sim.mujoco_warp_layout import first_snapshot, trace_of, world_parameters
from toyblocks.sim.mujoco_warp_worlds import CONTACTS, TICKS, Worlds
from toyblocks.sim.simulator import Trace
from toyblocks.world.scene import Scene

#: The fewest and the most worlds in one launch. A CPU pays for each and gains nothing from more than fit its cache;
#: a GPU has idle cores below a few hundred.
WORLDS = {"cpu": (1, 16), "cuda": (256, 4096)}

_EMPTY = Scene((), np.zeros(0), np.zeros((0, 7)))
_worlds = cache(Worlds)  # they take a second to build and keep no state, so simulators share them


@dataclass(eq=False)
class _Environment:
    parameters: np.ndarray
    block_count: int
    snapshot: np.ndarray  # the present
    frames: int = 0  # since the reset, up to the last `send`
    history: dict[int, np.ndarray] = field(default_factory=dict)  # the snapshot at each `send`, by frame
    actions: np.ndarray = field(default_factory=lambda: np.zeros((0, 8), np.float32))
    recorded: list[np.ndarray] = field(default_factory=list)  # the snapshots after those of `actions` that have run
    done: int = 0

    def upcoming(self) -> np.ndarray:
        """(TICKS, 8) the next actions; past their end, the last again."""
        return self.actions.take(range(self.done, self.done + TICKS), axis=0, mode="clip")

    @property
    def left(self) -> int:
        return len(self.actions) - self.done


class WarpSimulator:
    """Any number of environments with any block counts.

    An environment is a snapshot, and is lent a world for a few ticks at a time. So resetting or rewinding one costs no
    launch, and the batch shrinks as environments finish.
    """

    def __init__(self, device: str = "cpu", contacts: int = CONTACTS) -> None:
        self._device, self._contacts = device, contacts
        self._fewest, self._most = WORLDS[device]
        self._environments: dict[int, _Environment] = {}
        self._busy: dict[int, _Environment] = {}
        still = _EMPTY.last_action[None].astype(np.float32)
        self._spare = _Environment(world_parameters(_EMPTY), 0, first_snapshot(_EMPTY), actions=still)

    def reset(self, env: int, scene: Scene) -> None:
        self._busy.pop(env, None)
        self._environments[env] = _Environment(world_parameters(scene), len(scene.blocks), first_snapshot(scene))

    def send(self, env: int, actions: np.ndarray) -> None:
        one = self._busy[env] = self._environments[env]
        one.history[one.frames] = one.snapshot
        one.frames += len(actions)
        one.actions, one.recorded, one.done = actions.astype(np.float32), [], 0

    def rewind(self, env: int, frames: int) -> bool:
        one = self._environments[env]
        if frames not in one.history:
            return False
        one.history = {frame: snapshot for frame, snapshot in one.history.items() if frame <= frames}
        one.frames, one.snapshot = frames, one.history[frames]
        return True

    def advance(self) -> dict[int, Trace]:
        while self._busy and all(one.left for one in self._busy.values()):
            busy = sorted(self._busy.values(), key=lambda one: one.left)
            for first in range(0, len(busy), self._most):
                self._run(busy[first : first + self._most])
        finished = {env: self._busy.pop(env) for env, one in list(self._busy.items()) if not one.left}
        return {env: trace_of(np.vstack(one.recorded), one.block_count, one.actions) for env, one in finished.items()}

    def _run(self, group: list[_Environment]) -> None:
        size = max(1 << (len(group) - 1).bit_length(), self._fewest)  # a graph has a fixed size, so keep to a few
        padded = group + [self._spare] * (size - len(group))
        snapshots = _worlds(size, self._device, self._contacts).run(
            np.stack([one.snapshot for one in padded]),
            np.stack([one.upcoming() for one in padded]),
            np.stack([one.parameters for one in padded]),
            ticks=min(TICKS, group[-1].left),
        )
        for one, rows in zip(group, snapshots, strict=False):
            one.recorded.append(rows[: one.left].copy())
            one.snapshot, one.done = one.recorded[-1][-1].copy(), one.done + len(one.recorded[-1])


def warm_up(device: str) -> None:
    """Compile the kernels, so that jobs which start together don't each do it."""
    simulator = WarpSimulator(device)
    simulator.reset(0, _EMPTY)
    simulator.send(0, _EMPTY.last_action[None])
    simulator.advance()
