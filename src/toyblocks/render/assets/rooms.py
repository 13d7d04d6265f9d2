"""Procedural rooms as HDRIs: boxes for walls, windows, lamps and furniture, seen from above the table."""

import colorsys
from dataclasses import dataclass

import numpy as np

from toyblocks.keys import keyed_rng

WIDTH, HEIGHT = 640, 320  # texels
EYE = 1.15  # m above the floor

_AROUND = 2 * np.pi * (np.arange(WIDTH, dtype=np.float32) + 0.5) / WIDTH
_FLAT = np.array([np.cos(_AROUND), -np.sin(_AROUND)])  # (2, W) each column's direction over the floor
_SLOPE = np.tan(np.pi * (0.5 - (np.arange(HEIGHT, dtype=np.float32) + 0.5) / HEIGHT))[:, None]  # (H, 1) rise per metre


@dataclass(frozen=True, eq=False)
class _Box:
    lower: np.ndarray  # (3,) m from the eye
    upper: np.ndarray
    colour: np.ndarray  # (3,) radiance


def _paint(rng: np.random.Generator, saturation: float, darkest: float, lightest: float) -> np.ndarray:
    hue = rng.normal(0.08, 0.03) % 1 if rng.random() < 0.55 else rng.random()  # rooms are mostly warm
    return np.array(colorsys.hsv_to_rgb(hue, saturation * rng.random(), rng.uniform(darkest, lightest))) ** 2.2


def _along_wall(rng: np.random.Generator, lower: np.ndarray, upper: np.ndarray) -> list[_Box]:
    """A window, a door, a picture, a cabinet or a bookcase, against one of the walls."""
    axis, far = rng.integers(2), rng.random() < 0.5
    width = rng.uniform(0.5, 1.4)
    start = rng.uniform(lower[1 - axis], upper[1 - axis] - width)

    def box(left: float, right: float, bottom: float, top: float, depth: float, colour: np.ndarray) -> _Box:
        corners = np.empty((2, 3))
        corners[:, axis] = (upper[axis] - depth, upper[axis]) if far else (lower[axis], lower[axis] + depth)
        corners[:, 1 - axis], corners[:, 2] = (start + left * width, start + right * width), (bottom - EYE, top - EYE)
        return _Box(corners[0], corners[1], colour)

    kind, body = (
        rng.choice(["window", "door", "picture", "cabinet", "cabinet", "bookcase"]),
        _paint(rng, 0.6, 0.25, 0.9),
    )
    if kind == "window":
        daylight = rng.uniform(2, 6) * np.array([0.9, 0.97, 1.1])
        return [
            box(0, 1, 0.85, 2.2, 0.04, np.full(3, 0.7)),
            *(box(x, x + 0.42, 0.92, 2.13, 0.05, daylight) for x in (0.05, 0.53)),
        ]
    if kind == "door":
        return [box(0, 1, 0, 2.05, 0.03, 0.5 * body), box(0.07, 0.93, 0.02, 2.0, 0.06, body)]
    if kind == "picture":
        return [box(0, 1, 1.0, 1.8, 0.02, 0.1 * body), box(0.06, 0.94, 1.05, 1.75, 0.03, _paint(rng, 0.8, 0.4, 0.9))]
    depth, top = rng.uniform(0.3, 0.55), rng.uniform(0.5, 1.0)
    if kind == "cabinet":
        drawers = [box(0.04, 0.96, top * z, top * (z + 0.26), depth + 0.02, body) for z in (0.1, 0.4, 0.7)]
        return [box(0, 1, 0, top, depth, 0.6 * body), *drawers]
    books = [
        box(x, x + rng.uniform(0.12, 0.28), z, z + rng.uniform(0.2, 0.32), 0.32, _paint(rng, 0.7, 0.3, 0.8))
        for x in (0.05, 0.36, 0.67)
        for z in (0.08, 0.48, 0.88)
    ]
    return [box(0, 1, 0, 1.3, 0.3, 0.4 * body), *books]


def _furnish(rng: np.random.Generator, lower: np.ndarray, upper: np.ndarray) -> list[_Box]:
    boxes = [box for _ in range(rng.integers(8, 14)) for box in _along_wall(rng, lower, upper)]
    for _ in range(rng.integers(2, 7)):  # crates on the floor
        turn, half = rng.uniform(0, 2 * np.pi), rng.uniform(0.12, 0.3, 3)
        centre = np.append(rng.uniform(1.2, 2.0) * np.array([np.cos(turn), np.sin(turn)]), half[2] - EYE)
        boxes.append(_Box(centre - half, centre + half, _paint(rng, 0.7, 0.25, 0.8)))
    glow = rng.uniform(3, 8) * np.array([1, 0.95, 0.85]) ** rng.uniform(-0.5, 2)
    for _ in range(rng.integers(2, 6)):  # ceiling lamps
        centre, half = (
            np.append(0.8 * rng.uniform(lower[:2], upper[:2]), upper[2]),
            np.append(rng.uniform(0.1, 0.5, 2), 0.04),
        )
        boxes.append(_Box(centre - half, centre + half, glow))
    return boxes


def _crossings(lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(2, W) twice: how far over the floor each column enters, and leaves, the slab of x and of y."""
    sides = np.array([lower[:2], upper[:2]], dtype=np.float32)[:, :, None] / _FLAT
    return sides.min(axis=0), sides.max(axis=0)


def _shell(rng: np.random.Generator, lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The empty room: distance over the floor (H, W), brightness (H, W), and 0 for floor, 1 for wall, 2 for ceiling."""
    walls = _crossings(lower, upper)[1]
    wall, level = walls.min(axis=0), (np.where(_SLOPE > 0, upper[2], lower[2]) / _SLOPE).astype(np.float32)
    distance, on_wall = np.minimum(wall, level), wall < level
    shade = (1 - 0.45 / (1 + 5 * np.abs(wall - level))) * np.where(
        on_wall, 0.8 + 0.2 * (walls[0] < walls[1]), 1
    ).astype(np.float32)
    shade[on_wall & (wall * _SLOPE < 0.1 - EYE)] *= rng.choice([0.3, 1.3])  # the skirting board

    below = slice(HEIGHT // 2, None)
    tile = (rng.uniform(0.12, 0.5) * np.array([1, rng.choice([1, 1, 6])])).astype(np.float32)
    cells = level[below] * _FLAT[:, None] / tile[:, None, None]
    whole = np.floor(cells).astype(np.int32)
    tones = rng.normal(1, rng.uniform(0.02, 0.15), (16, 16)) - rng.choice([0, 0, 0, 0.5]) * (
        np.indices((16, 16)).sum(axis=0) % 2
    )
    joints = 1 - rng.uniform(0, 0.5) * np.clip(10 * np.abs(cells - whole - np.float32(0.5)).max(axis=0) - 4, 0, 1)
    shade[below] *= np.where(on_wall[below], 1, tones[whole[0] & 15, whole[1] & 15] * joints)
    return distance, shade, np.where(on_wall, 1, 2 * (_SLOPE > 0))


def room(seed: int) -> np.ndarray:
    """An equirectangular map (3, HEIGHT, WIDTH) float32 of the room with that number."""
    rng = keyed_rng("room", seed)
    lower, upper = (
        np.append(-rng.uniform(1.7, 3.2, 2), -EYE),
        np.append(rng.uniform(1.7, 3.2, 2), rng.uniform(1.3, 2.0)),
    )
    colours = [_paint(rng, 0.55, 0.35, 0.8), _paint(rng, 0.3, 0.6, 0.95), np.full(3, 0.7)]
    distance, shade, shown = _shell(rng, lower, upper)
    for box in _furnish(rng, lower, upper):
        enter, leave = _crossings(box.lower, box.upper)
        near, far = np.maximum(enter.max(axis=0), 0), leave.min(axis=0)
        heights = np.array([box.lower[2], box.upper[2]], dtype=np.float32)[:, None, None] / _SLOPE
        low, high, columns = heights.min(axis=0), heights.max(axis=0), np.flatnonzero(near < far)
        if not len(columns):
            continue
        rows = np.flatnonzero((low < far[columns].max()) & (high > near[columns].min()))
        if not len(rows):
            continue
        patch = np.s_[rows[0] : rows[-1] + 1, columns]
        hit = np.maximum(near[columns], low[patch[0]])
        seen = (hit < np.minimum(far[columns], high[patch[0]])) & (hit < distance[patch])
        side = np.where(enter[0] > enter[1], 0.8, 0.6)[columns] * np.minimum(
            0.6 + 0.7 * (hit * _SLOPE[patch[0]] + EYE), 1
        )
        for plane, value in ((distance, hit), (shade, np.where(hit > near[columns], 1.1, side)), (shown, len(colours))):
            plane[patch] = np.where(seen, value, plane[patch])
        colours.append(box.colour)
    texels = np.array(colours, dtype=np.float32).T.take(shown, axis=1) * shade
    # A little blur hides the steps in slanted edges, and passes for a shallow depth of field.
    texels[:, 1:-1] = (texels[:, :-2] + texels[:, 1:-1] + texels[:, 2:]) / 3
    return (texels + np.roll(texels, 1, axis=2) + np.roll(texels, -1, axis=2)) / 3
