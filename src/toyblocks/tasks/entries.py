"""What the entries of an experiment's `tasks` have in common, and what every generator does."""

import hashlib
import json
import math
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from toyblocks.config.settings import Settings
from toyblocks.errors import InputError
from toyblocks.keys import keyed_rng
from toyblocks.robots import MAX_BLOCKS, Robot
from toyblocks.tasks.checks import check_arguments, check_names
from toyblocks.tasks.generators.glyphs import POOLS, Split, look_alikes_last
from toyblocks.tasks.physics import VALUE_OR_RANGE, PhysicsSettings, within
from toyblocks.tasks.problem import DEFAULT_GLYPH_START, Clutter, GlyphStart, Problem
from toyblocks.tasks.sampling.room import Room
from toyblocks.tasks.sampling.starts import never_seen
from toyblocks.tasks.vocabulary import check_block_names, listed, slug
from toyblocks.world import orientations
from toyblocks.world.areas import Rectangle
from toyblocks.world.blocks import COLOURS, blocks_from_names
from toyblocks.world.formulas import And, Formula, regions_in
from toyblocks.world.glyphs import GlyphFaces, glyph_on_top, glyph_readable, glyph_to_front
from toyblocks.world.regions import region_named
from toyblocks.world.scene import area_of, default_robot

MAX_PROBLEMS = 100_000  # in one entry
MAX_DRAFTS = 100  # of one problem, to find one whose blocks can start in view
MAX_TASK = 1000  # characters of a user's own wording
COLOUR_SHARE = 0.3  # of the blocks drawn, the same in both splits although their pools differ in size

Chance = Annotated[float, Field(ge=0, le=1)]
BlockCount = Annotated[tuple[int, int], VALUE_OR_RANGE, within(0, MAX_BLOCKS, "blocks")]
Span = Annotated[tuple[float, float], within(-5, 5, "metres")]


def as_list(value: Any) -> Any:
    """Reads one value as a list of just that."""
    return [value] if isinstance(value, str | int | dict) else value


def not_empty(default: str) -> AfterValidator:
    """Refuses an empty list, which would silently stand for the `default` that a missing key does."""

    def check(values: tuple) -> tuple:
        if not values:
            raise ValueError(f"it is empty. Give at least one, or leave the key out for {default}")
        return values

    return AfterValidator(check)


def _kinds(value: Any) -> Any:
    values = as_list(value)
    return ["colour" if one == "color" else one for one in values] if isinstance(values, list) else values


def _not_blank(task: str) -> str:
    if task.isspace():
        raise ValueError("it is blank. Write the task, or leave the key out")
    return task


Kinds = Annotated[tuple[Literal["letter", "digit", "colour"], ...], BeforeValidator(_kinds), Field(min_length=1)]


class Patch(Settings):
    """A rectangle of the table, in metres in the robot's base frame. What lies outside the workspace is left out."""

    x: Span | None = None
    """[low, high], away from the robot. By default all of the workspace."""

    y: Span | None = None
    """[low, high], to the front camera's right. By default all of the workspace."""

    def within_reach(self, robot: Robot) -> Rectangle:
        (workspace,) = area_of(robot).rectangles
        x = self.x or (-math.inf, math.inf)
        y = self.y or (-math.inf, math.inf)
        shared = workspace.overlap(Rectangle((x[0], y[0]), (x[1], y[1])))
        if shared is None:
            (near, left), (far, right) = workspace
            raise InputError(
                f"region: {json.dumps(self.model_dump(exclude_none=True))} covers nothing of the workspace of "
                f"{robot.name}, which is {{x: [{near:.3g}, {far:.3g}], y: [{left:.3g}, {right:.3g}]}} in metres."
            )
        return shared


Patches = Annotated[tuple[Patch, ...], BeforeValidator(as_list), Field(max_length=16), not_empty("the whole workspace")]


class Entry(Settings):
    """The keys that any entry of `tasks` may have."""

    split: Split = "train"
    """Labels the episodes, and picks the pool from which glyphs are drawn."""

    stacking: Chance = Clutter.stacking
    """The chance that a block starts on another, where the problem leaves that open."""

    crowding: Chance = Clutter.crowding
    """The chance that a block on the table starts 3 to 25 mm from another, and not just anywhere."""

    start: GlyphStart = DEFAULT_GLYPH_START
    """How each glyph that the task names starts: `readable` is upright and to the front; `visible` is to the front
    or on top, and not hidden; `any` may be face down."""

    region: Patches = ()
    """Where blocks start and are put, such as `{x: [0.35, 0.5], y: [-0.25, 0]}`, or a list of such.
    By default the robot's whole workspace."""

    task: Annotated[str, Field(max_length=MAX_TASK), AfterValidator(_not_blank)] = ""
    """Your own wording, which replaces ours as the task text."""

    @model_serializer(mode="wrap")
    def _without_unset_lists(self, serialize: SerializerFunctionWrapHandler) -> Any:
        """An empty default is not stored, as `not_empty` would refuse it when it is read again."""
        unset = {key for key, value in self if value == () and key not in self.model_fields_set}
        return {key: value for key, value in serialize(self).items() if key not in unset}

    @property
    def clutter(self) -> Clutter:
        return Clutter(self.stacking, self.crowding)

    @property
    def glyph_start(self) -> GlyphStart:
        return self.start


@dataclass(frozen=True)
class Draft:
    """What a generator decides about one problem."""

    names: Sequence[str]  # of all its blocks
    goal: Formula
    init: tuple[Formula, ...] = ()
    _: KW_ONLY
    regions: tuple[str, ...] = ()  # zones and bins besides those that the facts name, such as `blue_bin`
    mentioned: tuple[str, ...] = ()  # blocks that must start in view besides those that the goal names
    task: str = ""  # a wording to use in place of ours


class Generator(Entry):
    """A family of problems. A subclass adds its options as fields and implements `draft`."""

    generator: str = ""
    """The generator's name."""

    problems: int = Field(1, ge=1, le=MAX_PROBLEMS)
    """How many problems to draw. Raising it keeps those there were."""

    distractors: BlockCount = (1, 4)
    """How many blocks the goal does not mention: a number, or a range from which each problem draws."""

    kinds: Kinds = ("letter", "digit", "colour")
    """The kinds of block to draw from."""

    _glyph_faces: GlyphFaces = PrivateAttr("one")
    _room: Room | None = PrivateAttr(None)

    @abstractmethod
    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        """Problem number `index`, with `rng` as its only source of chance."""

    @property
    def most_actors(self) -> int:
        """The most blocks that a goal mentions."""
        return 1

    @property
    def most_drawn_actors(self) -> int:
        """The most of those that `draw_names` is asked for."""
        return self.most_actors

    @property
    def glyph_faces(self) -> GlyphFaces:
        """The experiment's, while problems are drafted."""
        return self._glyph_faces

    @property
    def room(self) -> Room:
        """How much the experiment's robot can build in the entry's region, while problems are drafted."""
        return self._room or Room(default_robot(), (), PhysicsSettings().for_robot(default_robot()))

    def _glyph_names(self) -> list[str]:
        return [one.lower() for one in POOLS[self.split] if ("digit" if one.isdigit() else "letter") in self.kinds]

    def _colour_names(self) -> list[str]:
        return list(COLOURS) if "colour" in self.kinds else []

    @model_validator(mode="after")
    def _enough_room_and_looks(self) -> Self:
        most = self.most_actors + self.distractors[1]
        if most > MAX_BLOCKS:
            raise ValueError(
                f"scenes of up to {most} blocks are more than the {MAX_BLOCKS} that fit. Lower 'distractors'"
            )
        looks = len(self._glyph_names()) + len(self._colour_names())
        if self.most_drawn_actors + self.distractors[1] > looks:
            limit = f"the {looks} of these kinds in {self.split}"
            raise ValueError(f"scenes of up to {most} blocks are more than {limit}. Lower 'distractors'")
        return self

    def draw_names(self, actors: int, rng: np.random.Generator, avoid: Collection[str] = ()) -> list[str]:
        """Names for `actors` blocks and then the distractors, all of different looks, and none of those to `avoid`."""
        glyphs = self._glyph_names()
        colours = self._colour_names()
        weights = [(1 - COLOUR_SHARE) / len(glyphs) for _ in glyphs] + [COLOUR_SHARE / len(COLOURS) for _ in colours]
        count = actors + rng.integers(*self.distractors, endpoint=True)
        # Sorting by waiting times that are drawn at these rates is a weighted draw without replacement.
        waits = rng.exponential(1 / np.array(weights))
        drawn = [(glyphs + colours)[index] for index in np.argsort(waits)]
        drawn = [name for name in drawn if name not in avoid]
        if self.glyph_start != "any":  # a picture must tell which block is meant, and a Z on its side is an N
            drawn = look_alikes_last(drawn)
        return drawn[:count]

    def start_orientations(self, name: str) -> frozenset[int]:
        """The orientations that `start` allows a block which the task names, for a draft that fixes one."""
        (block,) = blocks_from_names([name])
        if not block.glyph or self.glyph_start == "any":
            return orientations.ALL
        if self.glyph_start == "readable":
            return glyph_readable(block, self.glyph_faces)
        return glyph_to_front(block, self.glyph_faces) | glyph_on_top(block, self.glyph_faces)

    @property
    def identity(self) -> str:
        """Such as 'towers' or 'flip_validation_3fa2c1': the same whatever `problems` is, and as options are added."""
        not_of_the_problems = {"generator", "problems", "split", "start", "task"}
        options = self.model_dump(mode="json", exclude_defaults=True, exclude=not_of_the_problems)
        parts = [slug(self.generator.rpartition(":")[-1] or type(self).__name__)]
        if self.split != "train":
            parts.append(self.split)
        if options:
            parts.append(hashlib.blake2b(json.dumps(options, sort_keys=True).encode(), digest_size=3).hexdigest())
        return "_".join(parts)

    def director(self, folder: Path) -> dict[str, Any] | None:
        """What `toyblocks.vecgen.play` needs to run the problems, if it is not simply the planner that does."""
        return None

    def generate(
        self, seed: int, identity: str, folder: Path = Path(), glyph_faces: GlyphFaces = "one", room: Room | None = None
    ) -> Iterator[Problem]:
        """The entry's problems; each depends on the seed, `identity` and its own number alone."""
        settings = self.director(folder)
        director = json.dumps(settings) if settings else ""
        drafter = self.model_copy()
        drafter._glyph_faces = glyph_faces
        drafter._room = room
        for index in range(self.problems):
            rng = keyed_rng(seed, identity, index, "problem")
            yield drafter._problem_in_view(f"{identity}_{index:04d}", index, director, rng)

    def _problem_in_view(self, name: str, index: int, director: str, rng: np.random.Generator) -> Problem:
        for _ in range(MAX_DRAFTS):
            problem = self._problem(name, self.draft(index, rng), director, rng)
            unseen = never_seen(problem)
            if not unseen:
                return problem
        raise InputError(
            f"{name}: {listed(unseen)} can't start {self.glyph_start} while {problem.goal} is still to be done. "
            "Use `start: any`, `glyph_faces: all`, or colour blocks in `kinds`."
        )

    def _problem(self, name: str, draft: Draft, director: str, rng: np.random.Generator) -> Problem:
        check_block_names(draft.names)
        # In a shuffled order, a block's slot does not give away its part in the goal.
        blocks = blocks_from_names([draft.names[slot] for slot in rng.permutation(len(draft.names))])
        check_arguments(And((draft.goal, *draft.init)), name)
        regions = dict.fromkeys((*regions_in(And((draft.goal, *draft.init))), *draft.regions))
        problem = Problem(
            name=name,
            blocks=blocks,
            goal=draft.goal,
            init=tuple(draft.init),
            split=self.split,
            clutter=self.clutter,
            director=director,
            regions=tuple(map(region_named, regions)),
            task=self.task or draft.task,
            mentioned=tuple(draft.mentioned),
            glyph_start=self.glyph_start,
            glyph_faces=self.glyph_faces,
        )
        check_names(problem)
        return problem
