"""Blocks to the left of, to the right of, in front of and behind each other."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from toyblocks.tasks.entries import Draft, Generator, as_list
from toyblocks.tasks.physics import VALUE_OR_RANGE, within
from toyblocks.tasks.vocabulary import joined
from toyblocks.world.formulas import And, Fact, Not

MAX_ARRANGED = 6  # blocks

Direction = Literal["left_of", "right_of", "in_front_of", "behind"]


class Arrange(Generator):
    """Each block but the first goes to some side of an earlier one. None of these relations holds at the start."""

    generator: Literal["arrange"] = "arrange"
    """The generator's name."""

    blocks: Annotated[tuple[int, int], VALUE_OR_RANGE, within(2, MAX_ARRANGED, "blocks")] = (2, 3)
    """How many blocks the goal relates: a number, or a range from which each problem draws."""

    directions: Annotated[tuple[Direction, ...], BeforeValidator(as_list), Field(min_length=1)] = (
        "left_of",
        "right_of",
        "in_front_of",
        "behind",
    )
    """The relations to draw from, as the front camera sees them."""

    @property
    def most_actors(self) -> int:
        return self.blocks[1]

    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        count = int(rng.integers(*self.blocks, endpoint=True))
        names = self.draw_names(count, rng)
        # Each relation brings in a new block, so they can't contradict each other.
        facts = [
            Fact(str(rng.choice(self.directions)), (names[later], names[rng.integers(later)]))
            for later in range(1, count)
        ]
        return Draft(names, joined(And, facts), init=tuple(map(Not, facts)))
