"""What the `flip` and `rotate` generators share: a block on the table that has to be turned."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from toyblocks.tasks.entries import Draft
from toyblocks.world.formulas import Fact
from toyblocks.world.orientations import FACES, NAMES, TURNED


def _in_words(face: Any) -> Any:
    return FACES[face - 1] if type(face) is int and 1 <= face <= len(FACES) else face


Face = Annotated[Literal["any", "one", "two", "three", "four", "five", "six"], BeforeValidator(_in_words)]


def quarter_turn(names: list[str], direction: str, face: str, shown: Sequence[str], rng: np.random.Generator) -> Draft:
    """Turning the first block once in `direction`, into an orientation whose entry in `shown` is `face`."""
    after = TURNED[direction]
    start = rng.choice([before for before in range(24) if face in ("any", shown[after[before]])])
    init = (Fact("on_table", (names[0],)), Fact("ori_of", (names[0], NAMES[start])))
    return Draft(names, Fact("ori_of", (names[0], NAMES[after[start]])), init)
