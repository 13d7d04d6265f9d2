"""Zones and bins: flat mats and open boxes that are fixed to the table. Metres, in the robot's base frame.

A floor is flush with the table, so a block stands at the same height inside a region as outside it.
"""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from toyblocks.errors import InputError, suggest
from toyblocks.world.blocks import COLOURS

ZONE = "zone"
BIN = "bin"
KINDS = (ZONE, BIN)
MAX_REGIONS = 4  # in one scene

WALL_HEIGHT = 0.02  # low enough for the hand to stay above it while the fingers hold the smallest block
WALL_THICKNESS = 0.004
DRAWN_FLOOR = 0.0004  # the thickness with which a floor is drawn, so that it shows above the table


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", name.lower().replace("gray", "grey"))


@dataclass(frozen=True)
class RegionSpec:
    """A region as a problem has it. Each scene draws its place."""

    name: str  # with its colour in it, such as `blue_bin`
    kind: str  # one of KINDS

    @property
    def colour(self) -> str:
        """One of COLOURS."""
        return next(word for word in _words(self.name) if word in COLOURS)


def region_named(name: str, kind: str = "") -> RegionSpec:
    """The region that a name such as `blue_bin` describes. The name need not give the `kind` if the caller does."""
    words = _words(name)
    kind = kind or next((word for word in words if word in KINDS), "")
    if kind not in KINDS:
        raise InputError(f"'{name[:60]}' is neither a zone nor a bin. Name it like 'blue_bin' or 'red_zone'.")
    colours = {word for word in words if word in COLOURS}
    if len(colours) != 1:
        other_word = next((word for word in words if word not in KINDS), "")
        hint = "" if colours else f" {suggest(other_word, COLOURS)}"
        raise InputError(f"the name of the {kind} '{name[:60]}' must give one colour, as 'blue_{kind}' does.{hint}")
    return RegionSpec(name, kind)


@dataclass(frozen=True)
class Region(RegionSpec):
    """A region in its place."""

    centre: tuple[float, float]
    size: tuple[float, float]  # inside, along its own x and y
    yaw: float = 0.0  # rad about the vertical

    @property
    def wall_height(self) -> float:
        return WALL_HEIGHT if self.kind == BIN else 0.0

    @property
    def wall_thickness(self) -> float:
        return WALL_THICKNESS if self.kind == BIN else 0.0

    @property
    def _axes(self) -> np.ndarray:
        """(2, 2) its own x and y, as rows."""
        cos = math.cos(self.yaw)
        sin = math.sin(self.yaw)
        return np.array([[cos, sin], [-sin, cos]])

    def to_local(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 2) in the region's own frame, which has its origin in the middle."""
        return (np.asarray(points) - self.centre) @ self._axes.T

    def to_base(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 2) of the region's own frame, in the base frame."""
        return np.asarray(points) @ self._axes + self.centre

    def depth(self, points: np.ndarray) -> np.ndarray:
        """(...) how far points (..., 2) are inside the border. It is negative outside."""
        return (np.divide(self.size, 2) - np.abs(self.to_local(points))).min(axis=-1)

    def distance(self, points: np.ndarray) -> np.ndarray:
        """(...) how far points (..., 2) are from the region, walls included. It is zero over it."""
        beyond = np.abs(self.to_local(points)) - np.divide(self.size, 2) - self.wall_thickness
        return np.linalg.norm(np.maximum(beyond, 0), axis=-1)

    def cells(self, edge: float, room: float) -> np.ndarray:
        """(K, 2) a grid of centres for blocks of this edge, with at least `room` to each other and to the border."""
        along_axes = []
        for length in self.size:
            count = max(1, int((length - room) / (edge + room) + 1e-9))
            pitch = (length - room) / count
            along_axes.append((np.arange(count) - (count - 1) / 2) * pitch)
        return self.to_base(np.stack(np.meshgrid(*along_axes, indexing="ij"), axis=-1).reshape(-1, 2))

    def _poses(self, local_centres: np.ndarray, z: float) -> np.ndarray:
        height_and_turn = [z, math.cos(self.yaw / 2), 0, 0, math.sin(self.yaw / 2)]
        return np.hstack([self.to_base(local_centres), np.tile(height_and_turn, (len(local_centres), 1))])

    def walls(self, table_height: float) -> tuple[np.ndarray, np.ndarray]:
        """The walls as boxes: poses (W, 7) and half extents (W, 3). A bin has four, and a zone none."""
        if self.kind != BIN:
            return np.zeros((0, 7)), np.zeros((0, 3))
        half_x, half_y = np.divide(self.size, 2)
        half_wall = WALL_THICKNESS / 2
        half_height = WALL_HEIGHT / 2
        centres = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]) * [half_x + half_wall, half_y + half_wall]
        across = [half_wall, half_y + WALL_THICKNESS, half_height]  # these two close the corners
        along = [half_x, half_wall, half_height]
        return self._poses(centres, table_height + half_height), np.array([across, across, along, along])

    def floor(self, table_height: float) -> tuple[np.ndarray, np.ndarray]:
        """The floor as a thin box, for pictures only: its pose (7,) and half extents (3,)."""
        pose = self._poses(np.zeros((1, 2)), table_height + DRAWN_FLOOR / 2)[0]
        return pose, np.array([*self.size, DRAWN_FLOOR]) / 2

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "kind": self.kind,
            "centre": list(self.centre),
            "size": list(self.size),
            "yaw": self.yaw,
        }

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Region":
        x, y = values["centre"]
        length, width = values["size"]
        return cls(values["name"], values["kind"], (x, y), (length, width), values["yaw"])
