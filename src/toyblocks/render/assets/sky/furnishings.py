"""What stands in a generated room, as coloured boxes. A pair of numbers is the range that a value is drawn from."""

import colorsys
from dataclasses import dataclass

import numpy as np

EYE = 1.15  # m above the floor
GAMMA = 2.2
WARM_CHANCE = 0.55  # rooms are mostly warm
WARM_HUE = 0.08
WARM_HUE_DEVIATION = 0.03


@dataclass(frozen=True, eq=False)
class Box:
    lower: np.ndarray  # (3,) m from the eye
    upper: np.ndarray
    colour: np.ndarray  # (3,) radiance


@dataclass(frozen=True)
class Paint:
    """A kind of colour, by its greatest saturation and its range of values."""

    saturation: float
    values: tuple[float, float]

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """A linear colour (3,)."""
        is_warm = rng.random() < WARM_CHANCE
        hue = rng.normal(WARM_HUE, WARM_HUE_DEVIATION) % 1 if is_warm else rng.random()
        return np.array(colorsys.hsv_to_rgb(hue, self.saturation * rng.random(), rng.uniform(*self.values))) ** GAMMA


FURNITURE_PAINT = Paint(saturation=0.6, values=(0.25, 0.9))
CANVAS_PAINT = Paint(saturation=0.8, values=(0.4, 0.9))
BOOK_PAINT = Paint(saturation=0.7, values=(0.3, 0.8))
CRATE_PAINT = Paint(saturation=0.7, values=(0.25, 0.8))

WALL_PIECES = (8, 14)  # how many; this and the other counts exclude their upper end
KINDS = ["window", "door", "picture", "cabinet", "cabinet", "bookcase"]
PIECE_WIDTH = (0.5, 1.4)  # m
CABINET_DEPTH = (0.3, 0.55)
CABINET_HEIGHT = (0.5, 1.0)
BOOKS_WIDTH = (0.12, 0.28)  # of their bookcase
BOOKS_HEIGHT = (0.2, 0.32)  # m
DAYLIGHT = np.array([0.9, 0.97, 1.1])
DAYLIGHT_STRENGTH = (2, 6)

CRATES = (2, 7)
CRATE_HALF = (0.12, 0.3)  # m
CRATE_DISTANCE = (1.2, 2.0)

LAMPS = (2, 6)
LAMP_STRENGTH = (3, 8)
WARM_WHITE = np.array([1, 0.95, 0.85])
LAMP_WARMTH = (-0.5, 2)  # a power on that
LAMP_HALF = (0.1, 0.5)  # m
LAMP_HALF_THICKNESS = 0.04
LAMP_SPREAD = 0.8  # the share of the ceiling's length and width over which they hang


@dataclass(frozen=True)
class _WallSpace:
    """The stretch of one wall that a piece of furniture takes."""

    axis: int  # across the wall
    wall: float  # m along that axis
    inwards: float  # 1 or -1
    start: float  # m along the wall
    width: float

    def box(self, colour: np.ndarray, across: tuple[float, float], up: tuple[float, float], depth: float) -> Box:
        """A box against the wall. `across` is in shares of the width, and `up` in metres above the floor."""
        corners = np.empty((2, 3))
        corners[:, self.axis] = sorted([self.wall, self.wall + self.inwards * depth])
        corners[:, 1 - self.axis] = self.start + np.multiply(across, self.width)
        corners[:, 2] = np.subtract(up, EYE)
        return Box(corners[0], corners[1], colour)


def _wall_space(rng: np.random.Generator, lower: np.ndarray, upper: np.ndarray) -> _WallSpace:
    axis = int(rng.integers(2))
    is_upper = rng.random() < 0.5
    width = rng.uniform(*PIECE_WIDTH)
    start = rng.uniform(lower[1 - axis], upper[1 - axis] - width)
    if is_upper:
        return _WallSpace(axis, upper[axis], -1.0, start, width)
    return _WallSpace(axis, lower[axis], 1.0, start, width)


def _window(rng: np.random.Generator, space: _WallSpace) -> list[Box]:
    daylight = rng.uniform(*DAYLIGHT_STRENGTH) * DAYLIGHT
    frame = space.box(np.full(3, 0.7), across=(0, 1), up=(0.85, 2.2), depth=0.04)
    panes = [space.box(daylight, across=(left, left + 0.42), up=(0.92, 2.13), depth=0.05) for left in (0.05, 0.53)]
    return [frame, *panes]


def _door(space: _WallSpace, colour: np.ndarray) -> list[Box]:
    frame = space.box(0.5 * colour, across=(0, 1), up=(0, 2.05), depth=0.03)
    leaf = space.box(colour, across=(0.07, 0.93), up=(0.02, 2.0), depth=0.06)
    return [frame, leaf]


def _picture(rng: np.random.Generator, space: _WallSpace, colour: np.ndarray) -> list[Box]:
    frame = space.box(0.1 * colour, across=(0, 1), up=(1.0, 1.8), depth=0.02)
    canvas = space.box(CANVAS_PAINT.draw(rng), across=(0.06, 0.94), up=(1.05, 1.75), depth=0.03)
    return [frame, canvas]


def _cabinet(space: _WallSpace, colour: np.ndarray, depth: float, height: float) -> list[Box]:
    boxes = [space.box(0.6 * colour, across=(0, 1), up=(0, height), depth=depth)]
    for bottom in (0.1, 0.4, 0.7):
        drawer = (height * bottom, height * (bottom + 0.26))
        boxes.append(space.box(colour, across=(0.04, 0.96), up=drawer, depth=depth + 0.02))
    return boxes


def _bookcase(rng: np.random.Generator, space: _WallSpace, colour: np.ndarray) -> list[Box]:
    boxes = [space.box(0.4 * colour, across=(0, 1), up=(0, 1.3), depth=0.3)]
    for left in (0.05, 0.36, 0.67):
        for shelf in (0.08, 0.48, 0.88):
            right = left + rng.uniform(*BOOKS_WIDTH)
            top = shelf + rng.uniform(*BOOKS_HEIGHT)
            boxes.append(space.box(BOOK_PAINT.draw(rng), across=(left, right), up=(shelf, top), depth=0.32))
    return boxes


def _against_a_wall(rng: np.random.Generator, lower: np.ndarray, upper: np.ndarray) -> list[Box]:
    space = _wall_space(rng, lower, upper)
    kind = rng.choice(KINDS)
    colour = FURNITURE_PAINT.draw(rng)
    if kind == "window":
        return _window(rng, space)
    if kind == "door":
        return _door(space, colour)
    if kind == "picture":
        return _picture(rng, space, colour)
    depth = rng.uniform(*CABINET_DEPTH)
    height = rng.uniform(*CABINET_HEIGHT)
    return _cabinet(space, colour, depth, height) if kind == "cabinet" else _bookcase(rng, space, colour)


def _crate(rng: np.random.Generator) -> Box:
    bearing = rng.uniform(0, 2 * np.pi)
    half = rng.uniform(*CRATE_HALF, 3)
    place = rng.uniform(*CRATE_DISTANCE) * np.array([np.cos(bearing), np.sin(bearing)])
    centre = np.append(place, half[2] - EYE)
    return Box(centre - half, centre + half, CRATE_PAINT.draw(rng))


def _ceiling_lamp(rng: np.random.Generator, lower: np.ndarray, upper: np.ndarray, glow: np.ndarray) -> Box:
    centre = np.append(LAMP_SPREAD * rng.uniform(lower[:2], upper[:2]), upper[2])
    half = np.append(rng.uniform(*LAMP_HALF, 2), LAMP_HALF_THICKNESS)
    return Box(centre - half, centre + half, glow)


def furnish(rng: np.random.Generator, lower: np.ndarray, upper: np.ndarray) -> list[Box]:
    """The contents of the room between two corners (3,)."""
    boxes = []
    for _ in range(rng.integers(*WALL_PIECES)):
        boxes += _against_a_wall(rng, lower, upper)
    boxes += [_crate(rng) for _ in range(rng.integers(*CRATES))]
    glow = rng.uniform(*LAMP_STRENGTH) * WARM_WHITE ** rng.uniform(*LAMP_WARMTH)
    boxes += [_ceiling_lamp(rng, lower, upper, glow) for _ in range(rng.integers(*LAMPS))]
    return boxes
