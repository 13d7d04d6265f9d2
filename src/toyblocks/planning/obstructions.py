"""What the planner learns from a step that doesn't fit: one of these blocks has to go elsewhere first."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toyblocks.planning.symbols import Goal, Start, is_at_home
from toyblocks.skills.base import Blocked
from toyblocks.skills.common.effects import stack_under
from toyblocks.skills.registry import SKILLS
from toyblocks.world.facts import held_block
from toyblocks.world.facts.orientation import view_slack
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

VIEW_MARGIN = 0.003  # m by which a glyph has to be in view, since blocks end a little off where they are planned


@dataclass(frozen=True)
class Obstruction:
    """`step` has to wait until one of the `remedies`, block slots, has been picked up and left somewhere else.

    If it is itself what puts a block in the way, it waits for the step that it `yields_to` instead.
    """

    step: Step | None  # None if it is the goal that doesn't hold until then
    remedies: tuple[int, ...]
    reason: str  # such as "(flip a left) needs the side where b stands"
    since: int = 0  # how many steps of the plan put the blocks where they are in the way
    yields_to: Step | None = None

    def is_cleared_by(self, step: Step) -> bool:
        if step == self.yields_to:
            return True
        if step.blocks[0] not in self.remedies:
            return False
        skill = SKILLS[step.skill]
        # A block that is turned lands away from all homes, but otherwise where it stood if it can.
        frees_home = skill.turns and self.step is not None and self.step.to_home
        return skill.ends_holding or frees_home


class Setback(NamedTuple):
    """A step at which a plan that was being carried out had to be given up."""

    step: Step
    disturbed: tuple[int, ...] = ()  # the slots of the other blocks that its last try moved


def standing(obstructions: Sequence[Obstruction], done: Sequence[Step]) -> list[Obstruction]:
    """Those that these steps have not cleared."""
    return [found for found in obstructions if not any(map(found.is_cleared_by, done[found.since :]))]


class Wait(NamedTuple):
    """A block can't be picked until one of the `remedies` has been."""

    slot: int
    remedies: tuple[int, ...]


def pick_waits(obstructions: Sequence[Obstruction]) -> list[Wait]:
    picks = (found for found in obstructions if found.step and SKILLS[found.step.skill].ends_holding)
    return [Wait(found.step.blocks[0], found.remedies) for found in picks if found.step]


def cover_waits(supports: Mapping[int, int]) -> list[Wait]:
    """Each block waits for the one that stands on it."""
    return [Wait(support, (slot,)) for slot, support in supports.items() if support >= 0]


def endless(waits: list[Wait], staying: Collection[int] = ()) -> list[Wait]:
    """The waits that never end, because each of their remedies waits for ever too, or is among the blocks `staying`."""
    while True:
        never_picked = {wait.slot for wait in waits}.union(staying)
        lasting = [wait for wait in waits if never_picked.issuperset(wait.remedies)]
        if len(lasting) == len(waits):
            return waits
        waits = lasting


def wedged(start: Start, obstructions: Sequence[Obstruction]) -> list[int]:
    """The blocks that can never be picked, in the order in which they were found to be obstructed."""
    waits = pick_waits(obstructions)
    if waits:
        waits += cover_waits(dict(enumerate(start.supports)))
    return list(dict.fromkeys(wait.slot for wait in endless(waits)))


class History:
    """A scene, and the steps of the plan that lead to it."""

    def __init__(self, scene: Scene, done: Sequence[Step], goal: Goal) -> None:
        self._scene = scene
        self._done = done
        self._placed = {step.blocks[0] for step in done if SKILLS[step.skill].starts_holding}
        self._at_home = {slot for slot, home in goal.homes.items() if is_at_home(scene, home)}
        self._goal = goal

    def _anchors(self, slot: int) -> list[int]:
        """The blocks whose moving takes this one elsewhere: what the plan has stacked follows those under it."""
        stack = stack_under(self._scene, slot)
        return [lower for lower in stack if lower not in self._placed or lower == stack[-1]]

    def _obstruction(self, step: Step | None, remedies: Sequence[int], reason: str, own: Sequence[int]) -> Obstruction:
        put_down_after = {
            earlier.blocks[0]: count
            for count, earlier in enumerate(self._done, 1)
            if not SKILLS[earlier.skill].ends_holding
        }
        concerned = [*remedies, *(anchor for slot in own for anchor in self._anchors(slot))]
        since = max((put_down_after.get(slot, 0) for slot in concerned), default=0)
        return Obstruction(step, tuple(dict.fromkeys(remedies)), reason, since)

    def _own_remedies(self, step: Step, blocked: Blocked) -> Sequence[int]:
        """Those of the step's own blocks, or of the blocks under them, that it would help to move."""
        skill = SKILLS[step.skill]
        if blocked.movable is not None:
            return blocked.movable
        if skill.ends_holding:
            return []
        if not skill.starts_holding:
            # If the plan has put the block there, that was the best spot for this step: now others make room.
            is_staged = step.blocks[0] in self._placed and bool(blocked.blockers)
            return [] if is_staged else step.blocks[:1]
        remedies = [anchor for support in step.blocks[1:] for anchor in self._anchors(support)]
        held_from_the_start = not self._done and held_block(self._scene) == step.blocks[0]
        return [*remedies, step.blocks[0]] if held_from_the_start else remedies

    def blocked(self, step: Step, blocked: Blocked) -> Obstruction:
        """A skill's answer, as a condition on its step."""
        scene = self._scene
        own = {lower for slot in step.blocks for lower in stack_under(scene, slot)}
        # Of each set, the lowest block: what is over it has to go too.
        culprits = [
            min(sorted(blockers), key=lambda slot: scene.poses[slot, 2])
            for blockers in blocked.blockers
            if blockers.isdisjoint(own)
        ]
        remedies = [*(self._anchors(slot)[0] for slot in culprits), *self._own_remedies(step, blocked)]
        blamed = culprits or sorted(frozenset().union(*blocked.blockers))
        names = dict.fromkeys(scene.names[slot] for slot in blamed)
        reason = f"{step.text(scene.names)} {blocked.cause.format(' or '.join(names))}"
        # A block at its home would only come back.
        if lasting := [slot for slot in remedies if slot not in self._at_home]:
            return self._obstruction(step, lasting, reason, step.blocks)
        for earlier in reversed(self._done):
            if earlier.blocks[0] in culprits and SKILLS[earlier.skill].starts_holding and self._at_home:
                return Obstruction(earlier, (), reason, yields_to=step)
        return self._obstruction(step, remedies, reason, step.blocks)

    def set_back(self, setback: Setback) -> Obstruction | None:
        """A step that keeps failing has to be done among other neighbours, or elsewhere. None if it can't be."""
        neighbours = tuple(frozenset({slot}) for slot in setback.disturbed)
        for blocked in (Blocked("keeps knocking {}", neighbours, movable=()), Blocked("keeps failing where it is")):
            found = self.blocked(setback.step, blocked)
            if found.remedies:
                return found
        return None

    def hidden(self) -> Obstruction | None:
        """If this is the plan's last scene: the first glyph that has to be in view and is not."""
        scene = self._scene
        for slot in sorted(self._goal.unhidden):
            offsets = scene.poses[:, :3] - scene.poses[slot, :3]
            hides = view_slack(offsets, scene.sizes[slot], scene.sizes) < VIEW_MARGIN
            hides[slot] = False
            for hider in np.flatnonzero(hides).tolist():
                anchors = [self._anchors(hider)[0], self._anchors(slot)[0]]
                remedies = [anchor for anchor in anchors if anchor not in self._at_home]
                return self._obstruction(None, remedies, f"{scene.names[hider]} would hide {scene.names[slot]}", [slot])
        return None
