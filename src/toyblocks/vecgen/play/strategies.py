"""The built-in search strategies. A strategy is given a `View`, yields a `Turn`, and is sent the next `View`."""

from collections.abc import Generator
from itertools import product

import numpy as np

from toyblocks.vecgen.play.sight import SIDES, Turn, View
from toyblocks.world.orientations import TURNS

type Strategy = Generator[Turn, View]
type Direction = tuple[int, ...]

# Forward and backward flips fit in fewer places, so they come last.
_WAYS = ("ccw", "cw", "left", "right", "backward", "forward")
_ROUTES = [(way,) for way in _WAYS] + list(product(_WAYS, repeat=2))
_DIRECTIONS = {tuple(row) for row in np.vstack([np.eye(3), -np.eye(3)]).astype(int).tolist()}


def _turned(directions: set[Direction], *ways: str) -> set[Direction]:
    for way in ways:
        directions = {tuple((TURNS[way] @ direction).astype(int).tolist()) for direction in directions}
    return directions


def find_copies(view: View) -> Strategy:
    """Keep track of the sides on which each block could still have the letter, and bring the fewest into view."""
    possible = [set() if block.colour else set(_DIRECTIONS) for block in view.blocks]
    certain: set[int] = set()
    front = SIDES["front"]
    while True:
        for number, block in enumerate(view.blocks):
            for side, glyph in block.faces.items():
                if glyph == view.letter:
                    possible[number] = {SIDES[side]}
                    certain.add(number)
                else:  # a block has one glyph at most
                    possible[number] -= _DIRECTIONS if glyph else {SIDES[side]}
        found = {number for number in certain if possible[number] == {front}}
        unsettled = [number for number, sides in enumerate(possible) if sides and number not in found]
        if len(found) >= view.copies or not unsettled:
            return
        number = min(unsettled, key=lambda number: (number not in certain, len(possible[number])))
        wanted = {front} if number in certain else {front, SIDES["top"]}
        way = next(route[0] for route in _ROUTES if _turned(possible[number], *route) & wanted)
        possible[number] = _turned(possible[number], way)
        view = yield Turn(number, way)


def find_letter(view: View) -> Strategy:
    """Stop at the first block that shows the letter to the front."""
    return find_copies(View(view.blocks, view.letter, 1, view.turns_left))
