"""The boxes that darken what comes near them: blocks, the walls of bins, and the parts of the gripper."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.kernels import wp
from toyblocks.render.assets import clusters, geometry
from toyblocks.render.assets.meshes import robot_meshes
from toyblocks.render.raster.kernels.lanes import LANES
from toyblocks.render.raster.kernels.shading.boxes import OUTLINE, Box
from toyblocks.robots import Robot
from toyblocks.world.scene import Scene

REACH = 1.2  # times the height of a block or a wall: the distance within which it darkens and is mirrored
BEVEL_LOSS = 0.2  # of its bevel, by which a rounded block is smaller than a sharp one

#: The shares of the light on the table that leave an upright side, from its body and from a block's edges.
BODY_GLOW = 0.45
EDGE_GLOW = 0.2

#: For a gripper that is measured: how much of its bounds a link fills, and its reach in least half extents.
LINK_FILL = 0.8
HAND_REACH = 3.0
FINGER_REACH = 2.0
_ELSEWHERE = 1e6  # m: the centre of the outlines that fill a run up


@dataclass(frozen=True, eq=False)
class Occluder:
    """A `Box` on the host."""

    body: int
    centre: ArrayLike
    half: ArrayLike
    reach: float
    thickness: float = 0.0
    colour: ArrayLike = (0.0, 0.0, 0.0)


class Occluders:
    """All of a scene's. Those that cast shadows come first, and the gripper's parts, which only occlude, last."""

    def __init__(self, scene: Scene, casters: list[Occluder]) -> None:
        self.casters = len(casters)
        occluders = [*casters, *_gripper_boxes(scene)]
        fields: np.dtype[np.void] = Box.numpy_dtype()  # type: ignore[attr-defined]
        self._boxes = np.zeros(len(occluders), dtype=fields)
        for index, occluder in enumerate(occluders):
            for name, value in vars(occluder).items():
                self._boxes[name][index] = value
        self.runs = -(-len(occluders) // LANES)

    def on(self, device: Any) -> Any:
        return wp.array(self._boxes, dtype=Box, device=device)

    def outlines(self, to_base: np.ndarray) -> np.ndarray:
        """(T, runs, OUTLINE, LANES), for the bodies' transforms (T, bodies, 4, 4)."""
        boxes = self._boxes
        transforms = to_base[:, boxes["body"]]
        rotations = transforms[..., :3, :3]
        outlines = np.zeros((len(to_base), self.runs * LANES, OUTLINE), dtype=np.float32)
        centres, extents, reaches, radii = np.split(outlines[:, : len(boxes)], [3, 6, 7], axis=-1)
        centres[:] = (rotations * boxes["centre"][:, None]).sum(axis=-1) + transforms[..., :3, 3]
        extents[:] = (np.abs(rotations) * boxes["half"][:, None]).sum(axis=-1)
        reaches[:] = boxes["reach"][:, None]
        radii[:] = np.linalg.norm(boxes["half"], axis=-1, keepdims=True)
        outlines[:, len(boxes) :, 0] = _ELSEWHERE
        return outlines.reshape(len(to_base), self.runs, LANES, OUTLINE).swapaxes(2, 3)


def block_boxes(skins: list[Any], light: np.ndarray) -> list[Occluder]:
    """For the blocks' `BlockSkin`s, and the light (3,) on the table."""
    boxes = []
    for body, skin in enumerate(skins, clusters.FIRST_BLOCK_BODY):
        half = 0.5 * skin.size - BEVEL_LOSS * skin.bevel
        colour = light * (BODY_GLOW * np.array(skin.body) + EDGE_GLOW * np.array(skin.edges))
        boxes.append(Occluder(body, np.zeros(3), np.full(3, half), REACH * skin.size, 2 * half, colour))
    return boxes


def wall_boxes(scene: Scene, lit_colours: np.ndarray) -> list[Occluder]:
    """`lit_colours` (R, 3) is what would leave each region's walls if they lay level."""
    return [
        Occluder(body, centre, half, REACH * region.wall_height, region.wall_height, BODY_GLOW * colour)
        for region, body, colour in zip(scene.regions, clusters.region_bodies(scene), lit_colours, strict=False)
        for centre, half in zip(*geometry.walls_of(region), strict=True)
    ]


@cache
def _measured(robot: Robot) -> tuple[tuple[int, Any, Any, float], ...]:
    """As `Gripper.shade_boxes`: one in the hand, and one in each other link that has a pad."""
    meshes = robot_meshes(robot)[robot.hand_link :]
    boxes = []
    for link in sorted({0, *(box.link for box in robot.gripper.boxes if box.is_pad)}):
        vertices = meshes[link].vertices
        if not len(vertices) or not np.ptp(vertices, axis=0).all():
            continue
        centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        half = LINK_FILL * np.ptp(vertices, axis=0) / 2
        reach = (FINGER_REACH if link else HAND_REACH) * float(half.min())
        boxes.append((link, centre, half, reach))
    return tuple(boxes)


def _gripper_boxes(scene: Scene) -> list[Occluder]:
    robot = scene.robot
    bodies = clusters.link_bodies(scene)[robot.hand_link :]
    return [
        Occluder(bodies[link], centre, half, reach)
        for link, centre, half, reach in robot.gripper.shade_boxes or _measured(robot)
    ]
