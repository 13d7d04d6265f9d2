"""A hidden letter, which a strategy has to find by turning blocks."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from toyblocks.errors import InputError, suggest
from toyblocks.tasks.entries import BlockCount, Chance, Draft, Generator
from toyblocks.tasks.generators.glyphs import POOLS
from toyblocks.tasks.problem import GlyphStart
from toyblocks.tasks.strategies.registry import STRATEGIES, source_defining
from toyblocks.world.formulas import And, Fact, Or
from toyblocks.world.orientations import GLYPH_FACE, OPPOSITE

OPPOSITE_FACE = OPPOSITE[GLYPH_FACE]


def _is_in_file(strategy: str) -> bool:
    return ".py:" in strategy


def _facing_down_or_away(name: str) -> Or:
    return Or((Fact("face_up", (name, OPPOSITE_FACE)), Fact("face_front", (name, OPPOSITE_FACE))))


class Search(Generator):
    """A letter that faces away or down, to be found by a strategy that sees only what the front camera could."""

    generator: Literal["search"] = "search"
    """The generator's name."""

    copies: int = Field(1, ge=1, le=8)
    """How many blocks carry the letter. All must end showing it to the front."""

    strategy: str | None = None
    """`find_letter`, `find_copies`, or your own: an installed plug-in's name, `module:object`, or `file.py:name`
    relative to the experiment file. By default the built-in one that suits `copies`."""

    options: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments for your own strategy."""

    budget: Annotated[int, Field(ge=1, le=1000)] | None = None
    """The most turns that the strategy may ask for. By default, 6 for each block."""

    distractors: BlockCount = (1, 3)
    """How many blocks don't carry the letter: a number, or a range from which each problem draws."""

    stacking: Chance = 0.0
    """The chance that a block starts on another."""

    crowding: Chance = 0.0
    """The chance that a block on the table starts 3 to 25 mm from another, and not just anywhere."""

    start: GlyphStart = "any"
    """It has no effect here: the letter always starts out of sight."""

    @model_validator(mode="after")
    def _known_strategy(self) -> Self:
        if self.strategy is None or self.strategy in STRATEGIES.built_in:
            if self.options:
                raise ValueError("the built-in strategies take no 'options'")
            if self.strategy == "find_letter" and self.copies > 1:
                raise ValueError("'find_letter' stops at the first copy. Use 'find_copies'")
        elif ":" not in self.strategy and self.strategy not in STRATEGIES:
            hint = suggest(self.strategy, STRATEGIES)
            forms = "Name your own as module:object or file.py:name"
            raise ValueError(f"unknown strategy '{self.strategy[:60]}'. {hint} {forms}")
        return self

    @property
    def most_actors(self) -> int:
        return self.copies

    @property
    def glyph_start(self) -> GlyphStart:
        return "any"

    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        if self.glyph_faces == "all":
            raise InputError("`search` can't hide a letter that is on every face. Use `glyph_faces: one` or `two`.")
        letters = [glyph.lower() for glyph in POOLS[self.split] if glyph.isalpha()]
        letter = str(rng.choice(letters))
        sought = [letter, *(f"{letter}_{number}" for number in range(2, self.copies + 1))]
        # One more is drawn than is needed, in case the letter itself is among them.
        drawn = self.draw_names(1, rng)
        others = [name for name in drawn if name != letter][: len(drawn) - 1]
        hidden = tuple(_facing_down_or_away(name) for name in sought)
        shown = tuple(Fact("face_front", (name, GLYPH_FACE)) for name in sought)
        goal = And(shown) if self.copies > 1 else shown[0]
        return Draft(sought + others, goal, hidden)

    def director(self, folder: Path) -> dict[str, Any]:
        return {"kind": "search", "budget": self.budget, "options": self.options, **self._strategy_record(folder)}

    def _strategy_record(self, folder: Path) -> dict[str, str]:
        """What a job needs to find the strategy. A plug-in is named by its `module:object`."""
        strategy = self.strategy or ("find_copies" if self.copies > 1 else "find_letter")
        if _is_in_file(strategy):
            file, _, name = strategy.replace("\\", "/").rpartition(":")
            # The text is part of the problem: so an edit reruns its rollouts, and the dataset records what made it.
            return {"file": Path(file).name, "name": name, "source": source_defining(folder / file, name)}
        STRATEGIES[strategy]  # refuses a missing or broken plug-in before any job
        return {"file": "", "name": STRATEGIES.references.get(strategy, strategy), "source": ""}
