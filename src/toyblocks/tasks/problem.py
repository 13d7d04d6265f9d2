"""A problem: the blocks, what is known of the start, and the goal. Start scenes are drawn from it alone."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from toyblocks.errors import refuse_newer
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.world.blocks import Block
from toyblocks.world.formulas import Formula, Or, formula_from_json, formula_to_json
from toyblocks.world.scene import Scene

FORMAT_VERSION = 1

#: The goal of a problem whose goals are picked as it goes. It is never true.
NO_GOAL = Or(())


@dataclass(frozen=True)
class Clutter:
    """How untidy start scenes are, where `init` leaves that open."""

    stacking: float = 0.15  # the chance that a block starts on another
    crowding: float = 0.15  # the chance that a block on the table starts close beside another


@dataclass(frozen=True)
class Origin:
    """Where the start and the goal were written, such as 'tower.pddl, line 4', for messages."""

    init: str = ""
    goal: str = ""


@dataclass(frozen=True)
class Problem:
    name: str
    blocks: tuple[Block, ...]  # in slot order
    goal: Formula
    init: tuple[Formula, ...] = ()  # all true at the start; what they leave open is drawn per scene
    split: str = "train"
    clutter: Clutter = Clutter()
    ranges: tuple[tuple[str, tuple[float, float]], ...] = ()  # physics settings of its own, by key
    director: str = ""  # JSON: how play or search goes about a scene; "" if the planner is simply given the goal
    start: Scene | None = None  # the state that every episode starts from, if none is to be drawn
    origin: Origin = field(default=Origin(), compare=False)

    def physics(self, experiment: PhysicsSettings) -> PhysicsSettings:
        """The experiment's physics, with this problem's own ranges in their place."""
        return experiment.model_copy(update=dict(self.ranges)) if self.ranges else experiment

    def to_json(self) -> dict[str, Any]:
        """Plain values, the same wherever the problem was written."""
        return {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "blocks": [asdict(block) for block in self.blocks],
            "goal": formula_to_json(self.goal),
            "init": [formula_to_json(formula) for formula in self.init],
            "split": self.split,
            "clutter": asdict(self.clutter),
            "ranges": {key: list(span) for key, span in self.ranges},
            "director": json.loads(self.director or "null"),
            **({"start": self.start.to_json()} if self.start else {}),
        }

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Problem":
        refuse_newer(f"The problem '{values.get('name')}'", values["format_version"], FORMAT_VERSION)
        return cls(
            name=values["name"],
            blocks=tuple(Block(**block) for block in values["blocks"]),
            goal=formula_from_json(values["goal"]),
            init=tuple(map(formula_from_json, values["init"])),
            split=values["split"],
            clutter=Clutter(**values["clutter"]),
            ranges=tuple((key, (low, high)) for key, (low, high) in sorted(values["ranges"].items())),
            director=json.dumps(values["director"]) if values["director"] else "",
            start=Scene.from_json(values["start"]) if "start" in values else None,
        )
