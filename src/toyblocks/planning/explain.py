"""Why each step of a plan that the goal doesn't call for is there."""

from collections.abc import Sequence
from dataclasses import replace

from toyblocks.planning.obstructions import Obstruction
from toyblocks.planning.plan import PlannedStep
from toyblocks.planning.symbols import TABLE, Goal
from toyblocks.skills.common.effects import support_of
from toyblocks.skills.registry import SKILLS
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step


def _reason_to_move(
    index: int, steps: Sequence[Step], scene: Scene, goal: Goal, obstructions: Sequence[Obstruction]
) -> str:
    """For the pick at `index`, in the `scene` before it; '' if the goal calls for it."""
    slot = steps[index].blocks[0]
    place = steps[index + 1]
    if place.to_home or len(place.blocks) > 1:
        return ""
    below = support_of(scene, slot)
    wanted_on_table = goal.supports.get(slot) == TABLE and slot not in goal.homes
    if below is not None and (wanted_on_table or (slot, below) in goal.not_on or below in goal.clear):
        return ""
    for found in obstructions:
        if slot in found.remedies and not any(map(found.is_cleared_by, steps[found.since : index])):
            return found.reason
    if below is None:
        return ""
    needs_below = next((step for step in steps[index + 2 :] if below in step.blocks), None)
    why = f"{needs_below.text(scene.names)} needs clear" if needs_below else "must end clear"
    return f"{scene.names[slot]} stands on {scene.names[below]}, which {why}"


def _detours(steps: Sequence[Step], found: Obstruction) -> list[int]:
    """The indices of the turns that go round an obstructed one."""
    if found.step is None or not SKILLS[found.step.skill].turns or found.step in steps:
        return []
    later = range(found.since, len(steps))
    return [index for index in later if SKILLS[steps[index].skill].turns and steps[index].blocks == found.step.blocks]


def explained(
    planned: Sequence[PlannedStep], scenes: Sequence[Scene], goal: Goal, obstructions: Sequence[Obstruction]
) -> tuple[PlannedStep, ...]:
    """The steps with their reasons. `scenes` holds the predicted scene before each."""
    steps = [entry.step for entry in planned]
    result = list(planned)
    for index, step in enumerate(steps):
        if not SKILLS[step.skill].ends_holding:
            continue
        if reason := _reason_to_move(index, steps, scenes[index], goal, obstructions):
            for pick_or_place in (index, index + 1):
                result[pick_or_place] = replace(planned[pick_or_place], reason=reason, clearing=True)
    for found in obstructions:
        for index in _detours(steps, found):
            if not result[index].reason:
                result[index] = replace(planned[index], reason=f"another way round, as {found.reason}")
    return tuple(result)
