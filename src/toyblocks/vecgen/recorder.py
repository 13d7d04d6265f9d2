"""An environment's episode so far: it sends actions, keeps what came of them, and can go back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.motion.queries import Asking
from toyblocks.motion.timing import Momentum, Trajectory
from toyblocks.motion.wander import disturbed
from toyblocks.sim.simulator import Trace
from toyblocks.skills.registry import SKILLS
from toyblocks.vecgen.engine import Act, Reset, Rewind
from toyblocks.vecgen.rollout import Attempt, Frames
from toyblocks.world.disturbance import Disturbance
from toyblocks.world.facts import observe
from toyblocks.world.formulas import Fact
from toyblocks.world.scene import Scene
from toyblocks.world.steps import DONE, Step


class Unstable(Exception):
    """The simulator broke down."""


@dataclass(frozen=True, eq=False)
class _Piece:
    """Actions that were sent at once."""

    trace: Trace
    phase: np.ndarray
    retract: np.ndarray
    momentum: Momentum  # what is left to do after it
    attempt: int  # index of the attempt that it belongs to
    disturbances: tuple[Disturbance, ...]  # that act during it, timed from the episode's start


def _before_each_action(first: np.ndarray, later: list[np.ndarray]) -> np.ndarray:
    """One row for each action, from the value at the start and the values after the actions."""
    return np.concatenate([first[None], *later], dtype=np.float32)[:-1]


class Recorder:
    """The actions and states of one episode, by attempt. Call `restart` first."""

    def __init__(self, start: Scene) -> None:
        self.start = start
        self.scene = start
        self.attempts: list[Attempt] = []
        self.planned: set[int] = set()  # the slots that the present plan acts on; a failure with any other is let be
        self._pieces: list[_Piece] = []

    @property
    def momentum(self) -> Momentum:
        return self._pieces[-1].momentum if self._pieces else Momentum(self.start.last_action)

    @property
    def disturbances(self) -> tuple[Disturbance, ...]:
        return tuple(disturbance for piece in self._pieces for disturbance in piece.disturbances)

    @property
    def _length(self) -> int:
        return sum(len(piece.trace.actions) for piece in self._pieces)

    def _send(self, actions: np.ndarray, disturbances: Sequence[Disturbance], first: int) -> Asking[Trace]:
        """The trace holds the `actions` as they are, without what disturbs them."""
        trace = yield Act(disturbed(actions, disturbances, self.start.fps, first))
        return replace(trace, actions=actions.astype(np.float32))

    def restart(self) -> Asking[None]:
        """Bring the simulator to the end of what is recorded, by stepping through it from a reset."""
        yield Reset(self.start)
        self.scene = self.start
        if self._pieces:
            actions = np.concatenate([piece.trace.actions for piece in self._pieces])
            trace = yield from self._send(actions, self.disturbances, first=0)
            self.scene = trace.scene(self.start)

    def undo(self) -> Asking[None]:
        """Take back the last attempt: to a snapshot, if the simulator keeps them."""
        self.attempts.pop()
        self._pieces = [piece for piece in self._pieces if piece.attempt < len(self.attempts)]
        rewound = yield Rewind(self._length)
        if rewound:
            self.scene = self._pieces[-1].trace.scene(self.start) if self._pieces else self.start
        else:
            yield from self.restart()

    def owed(self) -> set[tuple[str, int]]:
        """Each skill and slot that has failed and not worked since. While there is one, the robot is recovering."""
        owed: set[tuple[str, int]] = set()
        for earlier in self.attempts:
            slot = earlier.blocks[0]
            if earlier.failed:
                owed.add((earlier.skill, slot))
            elif SKILLS[earlier.skill].ends_holding:
                owed.discard((earlier.skill, slot))
            else:
                # A block that a fall has turned may never need that skill again: putting it down anyhow settles it.
                owed = {(skill, other) for skill, other in owed if other != slot}
        return {(skill, slot) for skill, slot in owed if slot in self.planned}

    def _numbers_of(self, step: Step) -> tuple[int, int]:
        """The segment that a try at `step` belongs to, and how many tries of that segment came before it."""
        if not self.attempts:
            return 0, 0
        last = self.attempts[-1]
        if last.failed and (last.skill, last.blocks, last.option) == (step.skill, step.blocks, step.option):
            return last.segment, last.attempt + 1
        return last.segment + 1, 0

    def _begin(self, step: Step, target: np.ndarray, state: tuple[Fact, ...], clearing: bool) -> None:
        segment, earlier_tries = self._numbers_of(step)
        x, y, z = target.tolist()
        attempt = Attempt(
            skill=step.skill,
            blocks=step.blocks,
            option=step.option,
            target=(x, y, z),
            state=state,
            segment=segment,
            attempt=earlier_tries,
            length=0,
            recovery=step.skill != DONE and bool(self.owed()),
            clearing=clearing,
        )
        self.attempts.append(attempt)

    def _act(
        self,
        actions: np.ndarray,
        phase: ArrayLike,
        retract: ArrayLike,
        left: Momentum,
        disturbances: tuple[Disturbance, ...] = (),
    ) -> Asking[Trace]:
        trace = yield from self._send(actions, (*self.disturbances, *disturbances), self._length)
        attempt = self.attempts[-1]
        if trace.unstable:
            if not attempt.length:
                self.attempts.pop()
            raise Unstable
        phases = np.broadcast_to(phase, len(actions))
        retracts = np.broadcast_to(retract, len(actions))
        self._pieces.append(_Piece(trace, phases, retracts, left, len(self.attempts) - 1, disturbances))
        self.attempts[-1] = replace(attempt, length=attempt.length + len(actions))
        self.scene = trace.scene(self.start)
        return trace

    def attempt(
        self,
        path: Trajectory,
        step: Step,
        target: np.ndarray,
        state: tuple[Fact, ...],
        clearing: bool,
        disturbances: Sequence[Disturbance] = (),
    ) -> Asking[Trace]:
        """Run one try at `step`, which is meant to bring its block's centre to `target` (3,).

        The times of `disturbances` count from now.
        """
        self._begin(step, target, state, clearing)
        own = slice(path.length)
        phase = path.per_frame("phase")[own]
        retract = path.per_frame("retract")[own]
        now = self.start.clock.seconds(self._length)
        from_start = tuple(replace(disturbance, begin=now + disturbance.begin) for disturbance in disturbances)
        return self._act(path.actions[own], phase, retract, path.momentum(path.length), from_start)

    def mark_failed(self, interruption: str = "") -> None:
        self.attempts[-1] = replace(self.attempts[-1], failed=True, interruption=interruption)

    def last_row(self) -> Scene:
        """The state before the last action, in full, after `hold`."""
        return self._pieces[-1].trace.scene(self.start, -2)

    def prolong(self, actions: np.ndarray) -> Asking[Trace]:
        """Add actions (T, J + 1) that end at rest to the last attempt, under its last labels."""
        last = self._pieces[-1]
        return self._act(actions, last.phase[-1], last.retract[-1], Momentum(actions[-1]))

    def hold(self, frames: int) -> Asking[Trace]:
        """The `done` segment: at rest, still pointing at the last block."""
        slot = self.attempts[-1].blocks[0]
        self._begin(Step(DONE, (slot,)), self.scene.poses[slot, :3], observe(self.scene), clearing=False)
        return self._act(self.momentum.coast(frames), DONE, False, self.momentum)

    def frames(self) -> Frames:
        """A row for each action, with the state before it."""
        start = self.start
        robot = start.robot
        traces = [piece.trace for piece in self._pieces]
        joint_count = robot.simulated_joint_count
        first_rates = np.zeros(joint_count) if start.velocity is None else start.velocity[:joint_count]
        rates = _before_each_action(first_rates, [trace.qvel[:, :joint_count] for trace in traces])
        arm_rates, finger_rates = np.split(rates, [robot.joint_count], axis=1)
        fingers = _before_each_action(start.fingers, [trace.fingers for trace in traces])
        no_actions = np.zeros((0, robot.action_size), np.float32)
        return Frames(
            arm=_before_each_action(start.arm, [trace.arm for trace in traces]),
            fingers=fingers,
            velocity=np.column_stack([arm_rates, robot.gripper.opening_rate(fingers, finger_rates).astype(np.float32)]),
            torque=_before_each_action(np.zeros(robot.joint_count), [trace.torque for trace in traces]),
            block_poses=_before_each_action(start.poses, [trace.block_poses for trace in traces]),
            action=np.vstack([no_actions, *(trace.actions for trace in traces)]),
            phase=np.concatenate([np.zeros(0, str), *(piece.phase for piece in self._pieces)]),
            retract=np.concatenate([np.zeros(0, bool), *(piece.retract for piece in self._pieces)]),
        )
