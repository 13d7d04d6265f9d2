"""What the entries of an experiment's `tasks` have in common, and what every generator does."""

import hashlib
import json
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from toyblocks.config.settings import Settings
from toyblocks.keys import keyed_rng
from toyblocks.robots.table import MAX_BLOCKS
from toyblocks.tasks.generators.glyphs import POOLS, Split
from toyblocks.tasks.physics import VALUE_OR_RANGE, within
from toyblocks.tasks.problem import Clutter, Problem
from toyblocks.world.blocks import COLOURS, blocks_from_names
from toyblocks.world.formulas import Formula

MAX_PROBLEMS = 100_000  # in one entry
COLOUR_SHARE = 0.3  # of the blocks drawn, the same in both splits although their pools differ in size

Chance = Annotated[float, Field(ge=0, le=1)]
BlockCount = Annotated[tuple[int, int], VALUE_OR_RANGE, within(0, MAX_BLOCKS, "blocks")]


def _kinds(value: Any) -> Any:
    values = [value] if isinstance(value, str) else value
    return ["colour" if one == "color" else one for one in values] if isinstance(values, list) else values


class Entry(Settings):
    """The keys that any entry of `tasks` may have."""

    split: Split = "train"
    """Labels the episodes, and picks the pool from which glyphs are drawn."""

    stacking: Chance = Clutter.stacking
    """The chance that a block starts on another, where the problem leaves that open."""

    crowding: Chance = Clutter.crowding
    """The chance that a block on the table starts 3 to 25 mm from another, and not just anywhere."""

    @property
    def clutter(self) -> Clutter:
        return Clutter(self.stacking, self.crowding)


@dataclass(frozen=True)
class Draft:
    """What a generator decides about one problem."""

    names: list[str]
    goal: Formula
    init: tuple[Formula, ...] = ()


class Generator(Entry):
    """A family of problems. A subclass adds its options as fields and implements `draft`."""

    generator: str
    """The generator's name."""

    problems: int = Field(1, ge=1, le=MAX_PROBLEMS)
    """How many problems to draw. Raising it keeps those there were."""

    distractors: BlockCount = (1, 4)
    """How many blocks the goal does not mention: a number, or a range from which each problem draws."""

    kinds: Annotated[tuple[Literal["letter", "digit", "colour"], ...], BeforeValidator(_kinds), Field(min_length=1)] = (
        "letter",
        "digit",
        "colour",
    )
    """The kinds of block to draw from."""

    @abstractmethod
    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        """Problem number `index`, with `rng` as its only source of chance."""

    @property
    def most_actors(self) -> int:
        """The most blocks that a goal mentions."""
        return 1

    def _looks(self) -> tuple[list[str], list[str]]:
        glyphs = [one.lower() for one in POOLS[self.split] if ("digit" if one.isdigit() else "letter") in self.kinds]
        return glyphs, list(COLOURS) if "colour" in self.kinds else []

    @model_validator(mode="after")
    def _enough_room_and_looks(self) -> Self:
        most, looks = self.most_actors + self.distractors[1], sum(map(len, self._looks()))
        if most > min(MAX_BLOCKS, looks):
            limit = f"the {MAX_BLOCKS} that fit" if most > MAX_BLOCKS else f"the {looks} of these kinds in {self.split}"
            raise ValueError(f"scenes of up to {most} blocks are more than {limit}. Lower 'distractors'")
        return self

    def draw_names(self, actors: int, rng: np.random.Generator) -> list[str]:
        """Names for `actors` blocks and then the distractors, all of different looks."""
        glyphs, colours = self._looks()
        weights = np.array(
            [(1 - COLOUR_SHARE) / len(glyphs) for _ in glyphs] + [COLOUR_SHARE / len(COLOURS)] * len(colours)
        )
        count = actors + rng.integers(*self.distractors, endpoint=True)
        # Exponential clocks: weighted draws without replacement.
        return [(glyphs + colours)[index] for index in np.argsort(rng.exponential(1 / weights))[:count]]

    @property
    def identity(self) -> str:
        """Such as 'towers' or 'flip_validation_3fa2c1': the same whatever `problems` is, and as options are added."""
        options = self.model_dump(mode="json", exclude_defaults=True, exclude={"generator", "problems", "split"})
        digest = hashlib.blake2b(json.dumps(options, sort_keys=True).encode(), digest_size=3).hexdigest()
        return "_".join([self.generator, *[self.split] * (self.split != "train"), *[digest] * bool(options)])

    def director(self, folder: Path) -> dict[str, Any] | None:
        """What `toyblocks.vecgen.play` needs to run the problems, if it is not simply the planner that does."""
        return None

    def generate(self, seed: int, identity: str, folder: Path = Path()) -> Iterator[Problem]:
        """The entry's problems; each depends on the seed, `identity` and its own number alone."""
        director = json.dumps(settings) if (settings := self.director(folder)) else ""
        for index in range(self.problems):
            rng = keyed_rng(seed, identity, index, "problem")
            draft = self.draft(index, rng)
            # In a shuffled order, a block's slot does not give away its part in the goal.
            blocks = blocks_from_names([draft.names[slot] for slot in rng.permutation(len(draft.names))])
            name = f"{identity}_{index:04d}"
            yield Problem(name, blocks, draft.goal, draft.init, self.split, self.clutter, director=director)
