"""A scene: everything that the simulator needs to start from it, exactly."""

from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from toyblocks.robots.panda import GRIPPER_OPEN, HOME
from toyblocks.world.blocks import Block

_ARRAYS = ("sizes", "poses", "arm", "fingers", "velocity", "command")


@dataclass(frozen=True, eq=False)
class Scene:
    """N blocks, the table and the robot, in the robot's base frame. A block's slot is its index."""

    blocks: tuple[Block, ...]
    sizes: np.ndarray  # (N,) edges, m
    poses: np.ndarray  # (N, 7)
    table_height: float = 0.0  # z of the top
    friction: float = 0.5  # between blocks, and between block and table
    finger_friction: float = 1.0  # between pad and block
    arm: np.ndarray = field(default_factory=HOME.copy)  # (7,) rad
    fingers: np.ndarray = field(default_factory=lambda: np.full(2, GRIPPER_OPEN / 2))  # (2,) m from the middle
    velocity: np.ndarray | None = None  # (9 + 6 N,) as MuJoCo's qvel; None at rest
    command: np.ndarray | None = None  # (8,) the action last sent; None if that is the pose itself
    gravity: float = 9.81  # m/s^2

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(block.name for block in self.blocks)

    @property
    def last_action(self) -> np.ndarray:
        """(8,) the servos' targets as the scene begins."""
        return np.append(self.arm, self.fingers.sum()) if self.command is None else self.command

    def slot(self, name: str) -> int:
        return self.names.index(name)

    def to_json(self) -> dict[str, Any]:
        """Plain values that survive JSON bit for bit."""
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        plain = {key: np.asarray(value).tolist() for key, value in values.items() if key != "blocks"}
        return {"blocks": [asdict(block) for block in self.blocks], **plain}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Scene":
        arrays = {key: np.array(values[key], dtype=float) for key in _ARRAYS if values[key] is not None}
        return cls(**{**values, **arrays, "blocks": tuple(Block(**block) for block in values["blocks"])})
