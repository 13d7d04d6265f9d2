"""An environment's episode so far: it sends actions, keeps what came of them, and can go back."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.motion.queries import Asking
from toyblocks.motion.timing import Momentum, Trajectory
from toyblocks.sim.model import ROBOT_JOINTS
from toyblocks.sim.simulator import Trace, scene_qpos
from toyblocks.vecgen.engine import Act, Reset, Rewind
from toyblocks.vecgen.rollout import Attempt, Frames
from toyblocks.world.facts import observe
from toyblocks.world.formulas import Fact
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step


class Unstable(Exception):
    """The simulator broke down."""


@dataclass(frozen=True, eq=False)
class _Piece:
    trace: Trace
    phase: np.ndarray
    retract: np.ndarray
    momentum: Momentum  # what is left to do after it
    attempt: int  # index of the attempt that it belongs to


class Recorder:
    """Call `restart` first."""

    def __init__(self, start: Scene) -> None:
        self.start = self.scene = start
        self.attempts: list[Attempt] = []
        self.planned: set[int] = set()  # the slots that the plan in hand acts on: there is no making good any other
        self._pieces: list[_Piece] = []

    @property
    def momentum(self) -> Momentum:
        return self._pieces[-1].momentum if self._pieces else Momentum(self.start.last_action)

    def restart(self) -> Asking[None]:
        """Bring the simulator to the end of what is recorded, by stepping through it from a reset."""
        yield Reset(self.start)
        self.scene = self.start
        if self._pieces:
            trace = yield Act(np.concatenate([piece.trace.actions for piece in self._pieces]))
            self.scene = trace.scene(self.start)

    def undo(self) -> Asking[None]:
        """Take back the last attempt: to a snapshot, if the simulator keeps them."""
        self.attempts.pop()
        self._pieces = [piece for piece in self._pieces if piece.attempt < len(self.attempts)]
        if (yield Rewind(sum(len(piece.trace.actions) for piece in self._pieces))):
            self.scene = self._pieces[-1].trace.scene(self.start) if self._pieces else self.start
        else:
            yield from self.restart()

    def owed(self) -> set[tuple[str, int]]:
        """Each skill and slot that has failed and not worked since. While there is one, the robot is recovering."""
        owed: set[tuple[str, int]] = set()
        for earlier in self.attempts:
            # A block that a fall has turned may never need that skill again: putting it down anyhow settles it.
            settled = not earlier.failed and earlier.skill != "pick"
            owed = {debt for debt in owed if debt[1] != earlier.blocks[0] or not settled}
            (owed.add if earlier.failed else owed.discard)((earlier.skill, earlier.blocks[0]))
        return {debt for debt in owed if debt[1] in self.planned}

    def _begin(self, step: Step, target: np.ndarray, state: tuple[Fact, ...], clearing: bool) -> None:
        segment, attempt = 0, 0
        for last in self.attempts[-1:]:
            again = last.failed and Step(last.skill, last.blocks, last.option) == step
            segment, attempt = (last.segment, last.attempt + 1) if again else (last.segment + 1, 0)
        x, y, z = target.tolist()
        place = (step.skill, step.blocks, step.option, (x, y, z), state, segment, attempt)
        self.attempts.append(
            Attempt(*place, length=0, recovery=bool(self.owed()) and step.skill != "done", clearing=clearing)
        )

    def _act(self, actions: np.ndarray, phase: ArrayLike, retract: ArrayLike, left: Momentum) -> Asking[Trace]:
        trace = yield Act(actions)
        if trace.unstable:
            if not self.attempts[-1].length:
                self.attempts.pop()
            raise Unstable
        phases, retracts = (np.broadcast_to(label, len(actions)) for label in (phase, retract))
        self._pieces.append(_Piece(trace, phases, retracts, left, len(self.attempts) - 1))
        self.attempts[-1] = replace(self.attempts[-1], length=self.attempts[-1].length + len(actions))
        self.scene = trace.scene(self.start)
        return trace

    def attempt(
        self, path: Trajectory, step: Step, target: np.ndarray, state: tuple[Fact, ...], clearing: bool
    ) -> Asking[Trace]:
        """Run one try at `step`, which is meant to bring its block's centre to `target` (3,)."""
        self._begin(step, target, state, clearing)
        parts = (path.actions, path.per_frame("phase"), path.per_frame("retract"))
        actions, phase, retract = (values[: path.length] for values in parts)
        return self._act(actions, phase, retract, path.momentum(path.length))

    def mark_failed(self, interruption: str = "") -> None:
        self.attempts[-1] = replace(self.attempts[-1], failed=True, interruption=interruption)

    def last_row(self) -> Scene:
        """The state before the last action, in full, after `hold`."""
        return self._pieces[-1].trace.scene(self.start, -2)

    def prolong(self, actions: np.ndarray) -> Asking[Trace]:
        """Add actions (T, 8) that end at rest to the last attempt, under its last labels."""
        return self._act(actions, self._pieces[-1].phase[-1], self._pieces[-1].retract[-1], Momentum(actions[-1]))

    def hold(self, frames: int) -> Asking[Trace]:
        """The `done` segment: at rest, still pointing at the last block."""
        slot, rest = self.attempts[-1].blocks[0], self.momentum
        self._begin(Step("done", (slot,)), self.scene.poses[slot, :3], observe(self.scene), clearing=False)
        return self._act(rest.coast(frames), "done", False, rest)

    def frames(self) -> Frames:
        """A row for each action, with the state before it."""
        start, traces = self.start, [piece.trace for piece in self._pieces]
        qpos = scene_qpos(start)
        qvel = np.zeros(ROBOT_JOINTS + 6 * len(start.blocks)) if start.velocity is None else start.velocity
        qpos, qvel, torque = (
            np.vstack([first, *(getattr(trace, name) for trace in traces)], dtype=np.float32)[:-1]
            for name, first in (("qpos", qpos), ("qvel", qvel), ("torque", np.zeros(7)))
        )
        return Frames(
            arm=qpos[:, :7],
            fingers=qpos[:, 7:ROBOT_JOINTS],
            velocity=np.column_stack([qvel[:, :7], qvel[:, 7:ROBOT_JOINTS].sum(axis=1)]),
            torque=torque,
            block_poses=qpos[:, ROBOT_JOINTS:].reshape(len(qpos), len(start.blocks), 7),
            action=np.vstack([np.zeros((0, 8), np.float32), *(trace.actions for trace in traces)]),
            phase=np.concatenate([np.zeros(0, str), *(piece.phase for piece in self._pieces)]),
            retract=np.concatenate([np.zeros(0, bool), *(piece.retract for piece in self._pieces)]),
        )
