"""Generated rooms as HDRIs: boxes for walls, windows, lamps and furniture, seen from above the table.

Lengths are metres from the eye. A pair of numbers is the range that a value is drawn from.
"""

import numpy as np

from toyblocks.keys import keyed_rng
from toyblocks.render.assets.sky.furnishings import EYE, Box, Paint, furnish

WIDTH = 640  # texels
HEIGHT = 320

WALL_DISTANCE = (1.7, 3.2)
CEILING_HEIGHT = (1.3, 2.0)
FLOOR_PAINT = Paint(saturation=0.55, values=(0.35, 0.8))
WALL_PAINT = Paint(saturation=0.3, values=(0.6, 0.95))
CEILING_COLOUR = np.full(3, 0.7)
FLOOR, WALL, CEILING = range(3)  # the first of a room's colours

CORNER_DARKENING = 0.45  # where a wall meets the floor or the ceiling
CORNER_FALLOFF = 5  # per metre
SKIRTING_HEIGHT = 0.1  # above the floor
SKIRTING_SHADES = [0.3, 1.3]
#: Factors on the brightness of surfaces, by the way that they face.
SIDE_WALL_SHADE = 0.8
END_WALL_SHADE = 1.0
BOX_SIDE_SHADE = 0.6
BOX_END_SHADE = 0.8
BOX_TOP_SHADE = 1.1
BOX_FOOT_SHADE = 0.6  # at the floor
BOX_SHADE_PER_METRE = 0.7  # gained above it

TILE_WIDTH = (0.12, 0.5)
TILE_ASPECTS = [1, 1, 6]  # the long ones are planks
TILE_DEVIATION = (0.02, 0.15)  # of their brightness
CHECKER_CONTRASTS = [0, 0, 0, 0.5]
TILE_REPEAT = 16  # tiles after which their brightnesses repeat
JOINT_DARKENING = (0, 0.5)
JOINT_SHARPNESS = 10  # one over a joint's half width, in tiles

_AROUND = 2 * np.pi * (np.arange(WIDTH, dtype=np.float32) + 0.5) / WIDTH
_FLAT = np.array([np.cos(_AROUND), -np.sin(_AROUND)])  # (2, W) each column's direction over the floor
_SLOPE = np.tan(np.pi * (0.5 - (np.arange(HEIGHT, dtype=np.float32) + 0.5) / HEIGHT))[:, None]  # (H, 1) rise per metre


def _crossings(lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(2, W) twice: how far over the floor each column enters, and leaves, the slab of x and of y."""
    sides = np.array([lower[:2], upper[:2]], dtype=np.float32)[:, :, None] / _FLAT
    return sides.min(axis=0), sides.max(axis=0)


def _floor_tiles(rng: np.random.Generator, distance: np.ndarray) -> np.ndarray:
    """The brightness (rows, W) of the floor at these distances (rows, 1)."""
    size = rng.uniform(*TILE_WIDTH) * np.array([1, rng.choice(TILE_ASPECTS)])
    places = distance * _FLAT[:, None] / size.astype(np.float32)[:, None, None]
    tiles = np.floor(places).astype(np.int32)

    shape = (TILE_REPEAT, TILE_REPEAT)
    tones = rng.normal(1, rng.uniform(*TILE_DEVIATION), shape)
    tones -= rng.choice(CHECKER_CONTRASTS) * (np.indices(shape).sum(axis=0) % 2)
    from_middle = np.abs(places - tiles - np.float32(0.5)).max(axis=0)
    in_joint = np.clip(JOINT_SHARPNESS * from_middle - (JOINT_SHARPNESS / 2 - 1), 0, 1)
    joints = 1 - rng.uniform(*JOINT_DARKENING) * in_joint
    return tones[tuple(tiles % TILE_REPEAT)] * joints


class _Panorama:
    """What each texel (H, W) shows of a room, which is empty at first."""

    def __init__(self, rng: np.random.Generator, lower: np.ndarray, upper: np.ndarray) -> None:
        self.colours = [FLOOR_PAINT.draw(rng), WALL_PAINT.draw(rng), CEILING_COLOUR]
        _, to_walls = _crossings(lower, upper)
        to_wall = to_walls.min(axis=0)
        to_level = (np.where(_SLOPE > 0, upper[2], lower[2]) / _SLOPE).astype(np.float32)
        on_wall = to_wall < to_level
        self.distance = np.minimum(to_wall, to_level)  # over the floor
        self.shown = np.where(on_wall, WALL, np.where(_SLOPE > 0, CEILING, FLOOR))  # an index into `colours`

        corners = 1 - CORNER_DARKENING / (1 + CORNER_FALLOFF * np.abs(to_wall - to_level))
        facing = np.where(to_walls[0] < to_walls[1], END_WALL_SHADE, SIDE_WALL_SHADE)
        self.shade = corners * np.where(on_wall, facing, 1).astype(np.float32)
        on_skirting = on_wall & (to_wall * _SLOPE < SKIRTING_HEIGHT - EYE)
        self.shade[on_skirting] *= rng.choice(SKIRTING_SHADES)
        below = slice(HEIGHT // 2, None)
        self.shade[below] *= np.where(on_wall[below], 1, _floor_tiles(rng, to_level[below]))

    def add(self, box: Box) -> None:
        enter, leave = _crossings(box.lower, box.upper)
        near = np.maximum(enter.max(axis=0), 0)
        far = leave.min(axis=0)
        columns = np.flatnonzero(near < far)
        if not len(columns):
            return
        near = near[columns]
        far = far[columns]

        # Where each row enters and leaves the slab between the box's bottom and top.
        to_levels = np.array([box.lower[2], box.upper[2]], dtype=np.float32)[:, None, None] / _SLOPE
        row_near = to_levels.min(axis=0)
        row_far = to_levels.max(axis=0)
        touched = np.flatnonzero((row_near < far.max()) & (row_far > near.min()))
        if not len(touched):
            return
        rows = slice(touched[0], touched[-1] + 1)

        hit = np.maximum(near, row_near[rows])
        is_seen = (hit < np.minimum(far, row_far[rows])) & (hit < self.distance[rows, columns])
        facing = np.where(enter[0] > enter[1], BOX_END_SHADE, BOX_SIDE_SHADE)[columns]
        above_floor = hit * _SLOPE[rows] + EYE
        upright_shade = facing * np.minimum(BOX_FOOT_SHADE + BOX_SHADE_PER_METRE * above_floor, 1)
        shade = np.where(hit > near, BOX_TOP_SHADE, upright_shade)
        for plane, value in ((self.distance, hit), (self.shade, shade), (self.shown, len(self.colours))):
            plane[rows, columns] = np.where(is_seen, value, plane[rows, columns])
        self.colours.append(box.colour)

    def texels(self) -> np.ndarray:
        """(3, H, W). A little blur hides the steps in slanted edges, and passes for a shallow depth of field."""
        texels = np.array(self.colours, dtype=np.float32).T.take(self.shown, axis=1) * self.shade
        texels[:, 1:-1] = (texels[:, :-2] + texels[:, 1:-1] + texels[:, 2:]) / 3
        return (texels + np.roll(texels, 1, axis=2) + np.roll(texels, -1, axis=2)) / 3


def room(seed: int) -> np.ndarray:
    """An equirectangular map (3, HEIGHT, WIDTH) float32 of the room with that number."""
    rng = keyed_rng("room", seed)
    lower = np.append(-rng.uniform(*WALL_DISTANCE, 2), -EYE)
    upper = np.append(rng.uniform(*WALL_DISTANCE, 2), rng.uniform(*CEILING_HEIGHT))
    panorama = _Panorama(rng, lower, upper)
    for box in furnish(rng, lower, upper):
        panorama.add(box)
    return panorama.texels()
