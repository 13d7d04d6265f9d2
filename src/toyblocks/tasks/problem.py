"""A problem: the blocks, what is known of the start, and the goal. Start scenes are drawn from it alone."""

import json
from dataclasses import KW_ONLY, asdict, dataclass, field
from typing import Any, Literal

from toyblocks.errors import refuse_newer
from toyblocks.robots import Robot, robot_from_json
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.sampling.room import Room
from toyblocks.world.areas import Rectangle, rectangles_from_json
from toyblocks.world.blocks import Block
from toyblocks.world.clock import DEFAULT_FPS
from toyblocks.world.formulas import Formula, Or, blocks_in, formula_from_json, formula_to_json
from toyblocks.world.glyphs import GlyphFaces
from toyblocks.world.regions import RegionSpec
from toyblocks.world.scene import CURRENT_RULES, FORMAT_1_FPS, Scene, default_robot

FORMAT_VERSION = 2

#: The goal of a problem whose goals are picked as it goes. It is never true.
NO_GOAL = Or(())

#: How the blocks that a task names start: with their glyphs upright and to the front, somehow in view, or anyhow.
type GlyphStart = Literal["readable", "visible", "any"]
DEFAULT_GLYPH_START: GlyphStart = "visible"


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
    _: KW_ONLY
    regions: tuple[RegionSpec, ...] = ()
    areas: tuple[Rectangle, ...] = ()  # where blocks start and are put; anywhere in the workspace if there are none
    task: str = ""  # the user's own wording, which replaces ours
    mentioned: tuple[str, ...] = ()  # blocks that the wording may name although the goal doesn't
    glyph_start: GlyphStart = DEFAULT_GLYPH_START
    glyph_faces: GlyphFaces = "one"
    robot: Robot = field(default_factory=default_robot)
    fps: int = DEFAULT_FPS
    rules: int = CURRENT_RULES  # by which its scenes are judged

    @property
    def to_be_seen(self) -> tuple[str, ...]:
        """The blocks that the first front picture should show for what they are."""
        if self.glyph_start == "any":
            return ()
        return tuple(dict.fromkeys((*blocks_in(self.goal), *self.mentioned)))

    def physics(self, experiment: PhysicsSettings) -> PhysicsSettings:
        """The experiment's physics, with the robot's ranges where it gives none, and this problem's own before both."""
        return experiment.for_robot(self.robot).model_copy(update=dict(self.ranges))

    def room(self, experiment: PhysicsSettings) -> Room:
        """How much can be built in every scene of this problem."""
        return Room(self.robot, self.areas, self.physics(experiment))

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
            "regions": [asdict(region) for region in self.regions],
            "areas": [[list(corner) for corner in rectangle] for rectangle in self.areas],
            "task": self.task,
            "mentioned": list(self.mentioned),
            "glyph_start": self.glyph_start,
            "glyph_faces": self.glyph_faces,
            "robot": self.robot.to_json(),
            "fps": self.fps,
            "rules": self.rules,
        }

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Problem":
        """The problem that `to_json` wrote. Format 1 lacks the keys from `regions` on."""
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
            regions=tuple(RegionSpec(**region) for region in values.get("regions", [])),
            areas=rectangles_from_json(values.get("areas", [])),
            task=values.get("task", ""),
            mentioned=tuple(values.get("mentioned", [])),
            glyph_start=values.get("glyph_start", "any"),
            glyph_faces=values.get("glyph_faces", "one"),
            robot=robot_from_json(values.get("robot")),
            fps=values.get("fps", FORMAT_1_FPS),
            rules=values.get("rules", 1),
        )
