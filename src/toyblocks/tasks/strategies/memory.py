"""The built-in strategies, which remember on which sides each block could still have the letter."""

from dataclasses import replace
from itertools import product

from toyblocks.tasks.strategies.view import SIDES, Turn, Turns, View
from toyblocks.world.orientations import FACE_NORMALS, TURNS

type Direction = tuple[int, ...]

# Forward and backward flips fit in fewer places, so they come last.
_WAYS = ("ccw", "cw", "left", "right", "backward", "forward")
_ROUTES = [(way,) for way in _WAYS] + list(product(_WAYS, repeat=2))
_DIRECTIONS = {tuple(normal) for normal in FACE_NORMALS.astype(int).tolist()}


def _turned(directions: set[Direction], *ways: str) -> set[Direction]:
    for way in ways:
        directions = {tuple((TURNS[way] @ direction).astype(int).tolist()) for direction in directions}
    return directions


def find_copies(view: View) -> Turns:
    """Turn the block with the fewest unseen sides, until enough blocks show the letter to the front."""
    possible = [set() if block.colour else set(_DIRECTIONS) for block in view.blocks]  # where the letter may point
    certain: set[int] = set()  # the blocks on which it has been seen
    front = SIDES["front"]
    while True:
        for number, block in enumerate(view.blocks):
            for side, glyph in block.faces.items():
                if glyph == view.letter:
                    possible[number] = {SIDES[side]}
                    certain.add(number)
                elif glyph.upper() == view.letter:  # a small letter is opposite its capital
                    possible[number] = {tuple(-component for component in SIDES[side])}
                    certain.add(number)
                elif glyph:  # a block has one glyph at most
                    possible[number] = set()
                else:
                    possible[number].discard(SIDES[side])
        found = {number for number in certain if possible[number] == {front}}
        unsettled = [number for number, sides in enumerate(possible) if sides and number not in found]
        if len(found) >= view.copies or not unsettled:
            return
        number = min(unsettled, key=lambda number: (number not in certain, len(possible[number])))
        wanted = {front} if number in certain else {front, SIDES["top"]}
        shortest = next(route for route in _ROUTES if _turned(possible[number], *route) & wanted)
        possible[number] = _turned(possible[number], shortest[0])
        view = yield Turn(number, shortest[0])


def find_letter(view: View) -> Turns:
    """Stop at the first block that shows the letter to the front."""
    return find_copies(replace(view, copies=1))
