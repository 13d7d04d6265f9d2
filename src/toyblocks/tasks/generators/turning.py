"""What the `flip` and `rotate` generators share: a block on the table that has to be turned."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from toyblocks.tasks.entries import Draft, Generator
from toyblocks.world.blocks import COLOURS
from toyblocks.world.formulas import Fact
from toyblocks.world.orientations import FACES, NAMES, TURNED


def _in_words(face: Any) -> Any:
    return FACES[face - 1] if type(face) is int and 1 <= face <= len(FACES) else face


Face = Annotated[Literal["any", "one", "two", "three", "four", "five", "six"], BeforeValidator(_in_words)]


class Turning(Generator):
    """A generator whose problems turn one block."""

    def draw_turned_first(self, rng: np.random.Generator) -> list[str]:
        """The name of the block to turn, then the distractors'.

        A glyph on every face leaves no pips to tell the faces by, so then a colour block is turned if there is one.
        """
        names = self.draw_names(1, rng)
        if self.glyph_faces == "all" and self.glyph_start != "any" and "colour" in self.kinds:
            colour = str(rng.choice(COLOURS))
            return [colour, *[name for name in names if name != colour][: len(names) - 1]]
        return names

    def quarter_turn(
        self, names: list[str], direction: str, face: str, shown: Sequence[str], rng: np.random.Generator
    ) -> Draft:
        """Turning the first block once in `direction`, into an orientation whose entry in `shown` is `face`."""
        block = names[0]
        after = TURNED[direction]
        fitting = [before for before in range(len(NAMES)) if face in ("any", shown[after[before]])]
        in_view = [before for before in fitting if before in self.start_orientations(block)]
        start = rng.choice(in_view or fitting)  # with none in view, the draft is drawn again
        init = (Fact("on_table", (block,)), Fact("ori_of", (block, NAMES[start])))
        return Draft(names, Fact("ori_of", (block, NAMES[after[start]])), init)
