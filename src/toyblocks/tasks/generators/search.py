"""A hidden letter, which a strategy has to find by turning blocks."""

import ast
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from toyblocks.config.reading import read_source
from toyblocks.errors import InputError, suggest
from toyblocks.tasks.entries import BlockCount, Chance, Draft, Generator
from toyblocks.tasks.generators.glyphs import POOLS
from toyblocks.world.formulas import And, Fact, Or
from toyblocks.world.orientations import GLYPH_FACE

BUILT_IN_STRATEGIES = ("find_letter", "find_copies")
OPPOSITE_FACE = "six"  # of the one with the glyph


def _strategy_source(path: Path, name: str) -> str:
    """The file's text, once it is known to be Python that defines `name`. None of it is run here."""
    source = read_source(path)
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{path}, line {getattr(error, 'lineno', 1)}: {getattr(error, 'msg', error)}.") from None
    defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    if name not in defined:
        hint = suggest(name, defined) if defined else ""
        raise InputError(f"{path} defines no function or class '{name}'. {hint}".strip())
    return source


class Search(Generator):
    """A letter that faces away or down, to be found by a strategy that sees only what the front camera could."""

    generator: Literal["search"] = "search"
    """The generator's name."""

    copies: int = Field(1, ge=1, le=8)
    """How many blocks carry the letter. All must end showing it to the front."""

    strategy: str | None = None
    """`find_letter`, `find_copies`, or your own as `file.py:name`, relative to the experiment file.
    By default the built-in one that suits `copies`."""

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

    @model_validator(mode="after")
    def _known_strategy(self) -> Self:
        if self.strategy is None or self.strategy in BUILT_IN_STRATEGIES:
            if self.options:
                raise ValueError("the built-in strategies take no 'options'")
            if self.strategy == "find_letter" and self.copies > 1:
                raise ValueError("'find_letter' stops at the first copy. Use 'find_copies'")
        elif ".py:" not in self.strategy:
            hint = suggest(self.strategy, BUILT_IN_STRATEGIES)
            raise ValueError(f"unknown strategy '{self.strategy[:60]}'. {hint} Name your own as file.py:name")
        return self

    @property
    def most_actors(self) -> int:
        return self.copies

    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        letter = str(rng.choice([glyph.lower() for glyph in POOLS[self.split] if glyph.isalpha()]))
        sought = [letter, *(f"{letter}_{number}" for number in range(2, self.copies + 1))]
        # One more is drawn than is needed, in case the letter itself is among them.
        drawn = self.draw_names(1, rng)
        others = [name for name in drawn if name != letter][: len(drawn) - 1]
        hidden = (Or(tuple(Fact(way, (name, OPPOSITE_FACE)) for way in ("face_up", "face_front"))) for name in sought)
        shown = tuple(Fact("face_front", (name, GLYPH_FACE)) for name in sought)
        return Draft(sought + others, And(shown) if self.copies > 1 else shown[0], tuple(hidden))

    def director(self, folder: Path) -> dict[str, Any]:
        strategy = self.strategy or BUILT_IN_STRATEGIES[self.copies > 1]
        file, _, name = strategy.replace("\\", "/").rpartition(":")
        # The text is part of the problem: so an edit reruns its rollouts, and the dataset records what made it.
        source = _strategy_source(folder / file, name) if file else ""
        strategy_file = {"file": Path(file).name, "name": name, "source": source}
        return {"kind": "search", "budget": self.budget, "options": self.options, **strategy_file}
