"""A word, spelt with letter blocks in a row or a tower."""

import re
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from toyblocks.config.punctuation import plain_text
from toyblocks.errors import InputError
from toyblocks.robots import MAX_BLOCKS
from toyblocks.tasks.entries import MAX_PROBLEMS, BlockCount, Draft, Generator, as_list, not_empty
from toyblocks.tasks.generators.glyphs import look_alikes
from toyblocks.tasks.generators.words import WORDS
from toyblocks.tasks.physics import VALUE_OR_RANGE, within
from toyblocks.tasks.spelling import Layout, block_names, spelling_goal
from toyblocks.world.blocks import blocks_from_names

BUILT_IN_LENGTHS = (3, 6)


def _spellable(text: str) -> str:
    word = plain_text(text).strip().lower()
    if not re.fullmatch(rf"[a-z0-9]{{2,{MAX_BLOCKS}}}", word):
        raise ValueError(
            f"{text[:60]!r} can't be spelt: a word is 2 to {MAX_BLOCKS} of the letters A to Z and the digits"
        )
    names = block_names(word)
    try:
        spelling_goal(names, "row", blocks_from_names(names))
    except InputError as error:
        raise ValueError(str(error)) from None
    return word


def _words(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else as_list(value)


Word = Annotated[str, AfterValidator(_spellable)]
Words = Annotated[tuple[Word, ...], BeforeValidator(_words), not_empty("the built-in words")]


class Spell(Generator):
    """A word whose every letter is readable. Where a letter comes twice, either block may take either place."""

    generator: Literal["spell"] = "spell"
    """The generator's name."""

    problems: int = Field(1, ge=1, le=MAX_PROBLEMS)
    """How many problems to draw. With `words`, the default is one for each."""

    words: Words = ()
    """The words, which problems take in turn. By default each problem draws one from the split's built-in list."""

    length: Annotated[tuple[int, int], VALUE_OR_RANGE, within(*BUILT_IN_LENGTHS, "letters")] | None = None
    """The letters in a word from the built-in list: a number, or a range from which each problem draws.
    By default 3 to 6, or to as many as the robot can build."""

    layout: Layout = "row"
    """A `row` reads from left to right, and a `tower` from the top."""

    distractors: BlockCount = (1, 4)
    """How many blocks are not part of the word: a number, or a range. None looks like one of its letters."""

    @model_validator(mode="before")
    @classmethod
    def _one_problem_a_word(cls, values: Any) -> Any:
        words = _words(values.get("words")) if isinstance(values, dict) else None
        return {"problems": len(words), **values} if words and isinstance(words, list | tuple) else values

    @model_validator(mode="after")
    def _words_or_length(self) -> Self:
        if self.words and self.length:
            raise ValueError("'length' chooses among the built-in words. Leave out either it or 'words'")
        return self

    @property
    def most_actors(self) -> int:
        return max(map(len, self.words), default=(self.length or BUILT_IN_LENGTHS)[1])

    @property
    def most_drawn_actors(self) -> int:
        return 0

    def _lengths_in_reach(self) -> tuple[int, int]:
        shortest, longest = BUILT_IN_LENGTHS
        in_reach = self.room.longest_row if self.layout == "row" else self.room.tallest_tower
        return shortest, max(shortest, min(longest, in_reach))

    def _word(self, index: int, rng: np.random.Generator) -> str:
        if self.words:
            return self.words[index % len(self.words)]
        length = rng.integers(*(self.length or self._lengths_in_reach()), endpoint=True)
        return str(rng.choice([word for word in WORDS[self.split] if len(word) == length]))

    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        word = self._word(index, rng)
        letters = block_names(word)
        distractors = self.draw_names(0, rng, avoid=set().union(*map(look_alikes, word)))
        return Draft(letters + distractors, spelling_goal(letters, self.layout, blocks_from_names(letters)))
