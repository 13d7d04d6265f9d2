"""Which skills a policy tried and how each went, read from the motion alone, and which blocks it upset on the way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toyblocks.evaluation.hand import grip_points
from toyblocks.evaluation.suites.knock import Strike
from toyblocks.sim.simulator import Trace
from toyblocks.skills.base import Skill
from toyblocks.skills.pick import LEAST_LIFT, Pick
from toyblocks.skills.place import Place
from toyblocks.skills.registry import SKILLS, achievers, skill_that_turns
from toyblocks.vecgen.verify import NUDGE
from toyblocks.world import orientations
from toyblocks.world.facts import GRIP_SLACK, SQUARE_ANGLE, held_block, holds, on_table, stacking, tilt
from toyblocks.world.formulas import Fact, Formula, facts_in
from toyblocks.world.scene import Scene

SHORTEST_GRIP = 0.2  # s; fingers that close beside a block pass through its width more quickly
SETTLING = 0.4  # s after letting go, at which a landing is judged
TUMBLING = 2.0  # s for which a knocked block moves through no fault of the policy
HIGHEST_DROP = 0.015  # m that a block may sink once it is let go
AIMED = 1.5  # edges from a block's centre within which closing the fingers is a try at it
LEAST_PUSH = 0.01  # m


@dataclass(frozen=True)
class SkillTry:
    action: str  # as `goal.action`
    slot: int | None  # of the block that it acted on; None for a command that could not be carried out
    end: int  # the tick at which it was judged
    succeeded: bool


class Contact(NamedTuple):
    """The ticks from `begin` up to `end`, in which the hand grips or pushes a block."""

    begin: int
    end: int
    slot: int


def _stretches(flags: np.ndarray, shortest: int = 1) -> list[tuple[int, int]]:
    """The start and the end of each stretch of at least that many true values."""
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [(start, end) for start, end in changes.reshape(-1, 2).tolist() if end - start >= shortest]


def _pushing_skill(fact: Fact) -> Skill | None:
    """The skill that makes this fact true without gripping a block, if there is one."""
    candidates = list(achievers(fact.name))
    if fact.predicate.sides:
        candidates += [skill for skill in SKILLS.values() if skill.approaches]
    return next((skill for skill in candidates if not skill.grips), None)


def _turn_command(before: int, after: int) -> str:
    """The action text of a grip that takes a block from one orientation to another."""
    for way, turned in orientations.TURNED.items():
        if turned[before] == after:
            return skill_that_turns(way).command(way)
    # No one quarter turn does that, so only the kind of turn can be named.
    keeps_top = orientations.FACE_UP[before] == orientations.FACE_UP[after]
    return skill_that_turns((orientations.ROTATIONS if keeps_top else orientations.FLIPS)[0]).name


class MotionAnalysis:
    """An episode's trace, cut into grips and pushes. `strikes` are the suite's knocks."""

    def __init__(self, start: Scene, goal: Formula, trace: Trace, strikes: Sequence[Strike] = ()) -> None:
        self._start = start
        self._trace = trace
        self._strikes = strikes
        self._last_tick = len(trace.qpos) - 1
        self._settling = start.clock.frames(SETTLING)
        self._centres = trace.block_poses[..., :3]

        openings = start.robot.gripper.opening(trace.fingers)
        hand = grip_points(start.robot, trace.arm, openings)
        self._edges_from_hand = np.linalg.norm(self._centres - hand[:, None], axis=2) / start.sizes
        self._is_shut = openings < start.sizes.min() - 2 * GRIP_SLACK
        self._pushing_skills = {fact: skill for fact in facts_in(goal) if (skill := _pushing_skill(fact))}
        self.grips = self._find_grips(openings)
        self._pushes = self._find_pushes()

    def scene(self, tick: int) -> Scene:
        """The state after that tick, or the last one."""
        return self._trace.scene(self._start, min(tick, self._last_tick))

    def settled_after(self, grip: Contact) -> Scene:
        return self.scene(grip.end + self._settling)

    def _find_grips(self, openings: np.ndarray) -> list[Contact]:
        shortest = self._start.clock.frames(SHORTEST_GRIP)
        fits_a_block = (np.abs(openings[:, None] - self._start.sizes) < GRIP_SLACK).any(axis=1)
        grips: list[Contact] = []
        for begin, end in _stretches(fits_a_block, shortest):
            # Fingers that lose their block close further, so one look tells for the whole stretch.
            slot = held_block(self.scene((begin + end) // 2))
            if slot is None:
                continue
            # A block that tips onto its face as it is let go pushes the fingers about for a moment.
            goes_on = grips and grips[-1].slot == slot and begin - grips[-1].end < self._settling
            grips.append(Contact(grips.pop().begin if goes_on else begin, end, slot))
        return grips

    def _find_pushes(self) -> list[Contact]:
        """Only of the blocks that the goal gives a reason to push."""
        slots = {self._start.slot(name) for fact in self._pushing_skills for name in fact.blocks}
        pushes = []
        for slot in sorted(slots):
            for begin, end in _stretches(self._is_shut & (self._edges_from_hand[:, slot] < AIMED)):
                if np.linalg.norm(self._centres[end - 1, slot] - self._centres[begin, slot]) > LEAST_PUSH:
                    pushes.append(Contact(begin, end, slot))
        return pushes

    def _has_landed_well(self, grip: Contact) -> bool:
        if grip.end > self._last_tick:  # it is still held
            return False
        landed = self.settled_after(grip)
        is_standing = on_table(landed)[grip.slot] or stacking(landed, strict=True)[grip.slot].any()
        pose = landed.poses[grip.slot]
        drop = self._centres[grip.end - 1, grip.slot, 2] - pose[2]
        return bool(is_standing and tilt(pose) < SQUARE_ANGLE and drop < HIGHEST_DROP)

    def _tries_of_grip(self, grip: Contact) -> Iterator[SkillTry]:
        """A grip that turns its block is one skill, and any other is a pick and a place."""
        begin, end, slot = grip
        poses = self._trace.block_poses[:, slot]
        judged = min(end + self._settling, self._last_tick)
        was_held_at_start = begin == 0
        lift = poses[begin:end, 2].max() - poses[begin, 2]
        if lift < LEAST_LIFT and not was_held_at_start:
            yield SkillTry(Pick.name, slot, judged, succeeded=False)
            return

        (gripped_in, released_in, settled_in), _ = orientations.nearest(poses[[begin, end - 1, judged], 3:])
        landed_well = self._has_landed_well(grip)
        if gripped_in != released_in:
            succeeded = landed_well and bool(settled_in == released_in)
            yield SkillTry(_turn_command(gripped_in, released_in), slot, judged, succeeded)
            return
        if not was_held_at_start:
            yield SkillTry(Pick.name, slot, begin, succeeded=True)
        yield SkillTry(Place.name, slot, judged, landed_well)

    def _missed_grasps(self) -> Iterator[SkillTry]:
        """The fingers closed on nothing, beside a block."""
        contacts = (*self.grips, *self._pushes)
        for closed, _ in _stretches(self._is_shut):
            slot = int(self._edges_from_hand[closed].argmin())
            is_aimed = self._edges_from_hand[closed, slot] < AIMED
            is_explained = any(one.begin - self._settling <= closed <= one.end + self._settling for one in contacts)
            if closed > 0 and is_aimed and not is_explained:
                yield SkillTry(Pick.name, slot, min(closed + self._settling, self._last_tick), succeeded=False)

    def _try_of_push(self, push: Contact) -> SkillTry:
        """It has succeeded if one of the facts that the block is pushed for holds afterwards."""
        facts = [fact for fact in self._pushing_skills if self._start.names[push.slot] in fact.blocks]
        achieved = [fact for fact in facts if holds(fact, self.scene(push.end))]
        skill = self._pushing_skills[(achieved or facts)[0]]
        return SkillTry(skill.name, push.slot, min(push.end, self._last_tick), succeeded=bool(achieved))

    def tries(self) -> list[SkillTry]:
        """In the order in which they ended."""
        tries = [one for grip in self.grips for one in self._tries_of_grip(grip)]
        tries += self._missed_grasps()
        tries += map(self._try_of_push, self._pushes)
        return sorted(tries, key=lambda one: one.end)

    def disturbed(self) -> int:
        """How many blocks moved while they were not being gripped, pushed or knocked by the suite."""
        is_left_alone = np.ones(self._centres.shape[:2], dtype=bool)
        for begin, end, slot in (*self.grips, *self._pushes):
            is_left_alone[max(begin - self._settling, 0) : end + self._settling, slot] = False
        for strike in self._strikes:
            is_left_alone[strike.tick : strike.tick + self._start.clock.frames(TUMBLING)] = False

        count = 0
        for slot in range(len(self._start.blocks)):
            path = self._centres[:, slot]
            moves = (path[begin:end] - path[begin] for begin, end in _stretches(is_left_alone[:, slot]))
            count += any(np.linalg.norm(move, axis=1).max() > NUDGE for move in moves)
        return count
