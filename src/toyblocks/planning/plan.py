"""A plan that fits its scene, as data."""

from dataclasses import asdict, dataclass
from typing import Any

from toyblocks.skills.base import Choice, Request
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step


@dataclass(frozen=True)
class PlannedStep:
    step: Step
    choice: Choice
    reason: str = ""  # why it is there, if the goal alone doesn't call for it
    clearing: bool = False  # it only gets a block out of the way


@dataclass(frozen=True)
class Plan:
    steps: tuple[PlannedStep, ...] = ()
    square: frozenset[int] = frozenset()  # the blocks that must end square to the table
    failure: str = ""  # why there is no plan

    def request(self, index: int, scene: Scene) -> Request:
        """What the skill of step `index` is asked, in the `scene` that the steps before it have left."""
        planned = self.steps[index]
        upcoming = tuple(later.step for later in self.steps[index + 1 :])
        return Request(scene, planned.step, planned.choice, upcoming, self.square)

    def to_json(self) -> dict[str, Any]:
        return {"steps": list(map(asdict, self.steps)), "square": sorted(self.square), "failure": self.failure}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Plan":
        def planned(step: dict, choice: dict, **rest: Any) -> PlannedStep:
            step, choice = {**step, "blocks": tuple(step["blocks"])}, {**choice, "spot": tuple(choice["spot"])}
            return PlannedStep(Step(**step), Choice(**choice), **rest)

        return cls(tuple(planned(**step) for step in values["steps"]), frozenset(values["square"]), values["failure"])
