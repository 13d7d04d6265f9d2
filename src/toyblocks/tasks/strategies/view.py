"""What a search strategy is told, and what it may ask for. It holds nothing that the front camera couldn't see."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass

#: The sides of a block that can face the camera, and their directions in the base frame.
SIDES = {"front": (1, 0, 0), "top": (0, 0, 1), "left": (0, -1, 0), "right": (0, 1, 0)}


@dataclass(frozen=True)
class Seen:
    """One block, as the camera has it."""

    position: tuple[float, float, float]  # m, of its centre in the robot's base frame
    colour: str  # '' for a letter or digit block
    faces: Mapping[str, str]  # for each of the SIDES that can be read now: its glyph, or '' if it has none


@dataclass(frozen=True)
class View:
    """The scene, and the task. Blocks are numbered from left to right as they began, and keep their numbers."""

    blocks: tuple[Seen, ...]
    letter: str  # the glyph that is sought
    copies: int  # how many blocks must show it to the front
    turns_left: int


@dataclass(frozen=True)
class Turn:
    """Give block number `block` a quarter turn: `left`, `right`, `forward`, `backward`, `cw` or `ccw`."""

    block: int
    way: str


#: A running strategy: it yields a `Turn`, and is sent the `View` that follows it.
type Turns = Generator[Turn, View]
