"""A plan that fits its scene, as data."""

from dataclasses import asdict, dataclass
from typing import Any

from toyblocks.skills.base import Choice, Home, Request
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step


@dataclass(frozen=True)
class PlannedStep:
    step: Step
    choice: Choice
    reason: str = ""  # why it is there, if the goal alone doesn't call for it
    clearing: bool = False  # it only gets a block out of the way


def _planned_from_json(values: dict[str, Any]) -> PlannedStep:
    step = values["step"] | {"blocks": tuple(values["step"]["blocks"])}
    choice = values["choice"] | {"spot": tuple(values["choice"]["spot"])}
    return PlannedStep(Step(**step), Choice(**choice), values["reason"], values["clearing"])


def _home_from_json(values: dict[str, Any]) -> Home:
    return Home(values["slot"], tuple(values["centre"]), values["yaw"], values["after"])


@dataclass(frozen=True)
class Plan:
    steps: tuple[PlannedStep, ...] = ()
    square: frozenset[int] = frozenset()  # the blocks that must end square to the table
    failure: str = ""  # why there is no plan
    homes: tuple[Home, ...] = ()  # where the goal's facts about positions have blocks end
    unhidden: frozenset[int] = frozenset()  # the blocks that must end in view of the front camera

    def request(self, index: int, scene: Scene) -> Request:
        """What the skill of step `index` is asked, in the `scene` that the steps before it have left."""
        planned = self.steps[index]
        upcoming = tuple(later.step for later in self.steps[index + 1 :])
        return Request(
            scene, planned.step, planned.choice, upcoming, self.square, homes=self.homes, unhidden=self.unhidden
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "steps": [asdict(planned) for planned in self.steps],
            "square": sorted(self.square),
            "failure": self.failure,
            "homes": [asdict(home) for home in self.homes],
            "unhidden": sorted(self.unhidden),
        }

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Plan":
        """The plan that `to_json` wrote. Format 1 lacks `homes` and `unhidden`."""
        return cls(
            steps=tuple(map(_planned_from_json, values["steps"])),
            square=frozenset(values["square"]),
            failure=values["failure"],
            homes=tuple(map(_home_from_json, values.get("homes", ()))),
            unhidden=frozenset(values.get("unhidden", ())),
        )
