"""Why each step of a plan that the goal doesn't call for is there."""

from collections.abc import Sequence
from dataclasses import replace

from toyblocks.planning.plan import PlannedStep
from toyblocks.planning.symbols import TABLE, Goal, Obstruction
from toyblocks.skills.effects import support_of
from toyblocks.world.orientations import TURNED
from toyblocks.world.scene import Scene


def _reason_to_move(
    index: int, steps: Sequence[PlannedStep], scene: Scene, goal: Goal, obstructions: Sequence[Obstruction]
) -> str:
    """For the pick at `index`, in the `scene` before it."""
    slot, names = steps[index].step.blocks[0], scene.names
    below, landing = support_of(scene, slot), steps[index + 1].step.blocks[1:]
    wanted_off = goal.supports.get(slot) == TABLE or (slot, below) in goal.not_on or below in goal.clear
    if landing or (below is not None and wanted_off):
        return ""
    for found in obstructions:
        if slot in found.remedies and not any(
            earlier.step.skill == "pick" and earlier.step.blocks[0] in found.remedies
            for earlier in steps[found.since : index]
        ):
            return found.reason
    if below is not None:
        later = next((planned.step for planned in steps[index + 2 :] if below in planned.step.blocks), None)
        return f"{names[slot]} stands on {names[below]}, which " + (
            f"{later.text(names)} needs clear" if later else "must end clear"
        )
    return ""


def explained(
    steps: Sequence[PlannedStep], scenes: Sequence[Scene], goal: Goal, obstructions: Sequence[Obstruction]
) -> tuple[PlannedStep, ...]:
    """The steps with their reasons. `scenes` holds the predicted scene before each."""
    result = list(steps)
    for index, planned in enumerate(steps):
        if planned.step.skill == "pick" and (
            reason := _reason_to_move(index, steps, scenes[index], goal, obstructions)
        ):
            result[index : index + 2] = [replace(one, reason=reason, clearing=True) for one in steps[index : index + 2]]
    taken = {planned.step for planned in steps}
    for found in obstructions:
        if found.step.option in TURNED and found.step not in taken:
            for index in range(found.since, len(steps)):
                step = steps[index].step
                if step.option in TURNED and step.blocks == found.step.blocks and not result[index].reason:
                    result[index] = replace(steps[index], reason=f"another way round, as {found.reason}")
    return tuple(result)
