"""A scene: everything that the simulator needs to start from it, exactly."""

from dataclasses import KW_ONLY, asdict, dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from toyblocks.robots import DEFAULT_ROBOT, Robot, load_robot, robot_from_json
from toyblocks.world.areas import Area, Rectangle, rectangles_from_json
from toyblocks.world.blocks import Block
from toyblocks.world.clock import DEFAULT_FPS, Clock
from toyblocks.world.disturbance import Disturbance
from toyblocks.world.glyphs import GlyphFaces
from toyblocks.world.regions import Region

#: A scene is judged for ever by the rules of the format that made it. Since 2, a hidden glyph is not `readable`.
CURRENT_RULES = 2
FORMAT_1_FPS = 25

_NUMBERS = ("table_height", "friction", "finger_friction", "gravity")
_ARRAYS = ("sizes", "poses", "arm", "fingers", "velocity", "command")


def default_robot() -> Robot:
    return load_robot(DEFAULT_ROBOT)


@cache
def area_of(robot: Robot, rectangles: tuple[Rectangle, ...] = ()) -> Area:
    """The area of these rectangles; with none, the robot's whole workspace."""
    whole = rectangles_from_json([(robot.workspace.lower, robot.workspace.upper)])
    return Area(rectangles or whole)


@dataclass(frozen=True, eq=False)
class Scene:
    """N blocks, the table, its regions and the robot, in the robot's base frame. A block's slot is its index."""

    blocks: tuple[Block, ...]
    sizes: np.ndarray  # (N,) edges, m
    poses: np.ndarray  # (N, 7)
    table_height: float = 0.0  # z of the top
    friction: float = 0.5  # between blocks, and between block and table
    finger_friction: float = 1.0  # between pad and block
    arm: np.ndarray = field(default_factory=lambda: np.zeros(0))  # the arm's joints, rad; at home if not given
    fingers: np.ndarray = field(default_factory=lambda: np.zeros(0))  # the gripper's joints; open if not given
    velocity: np.ndarray | None = None  # as MuJoCo's qvel: the robot's joints, then 6 for each block; None at rest
    command: np.ndarray | None = None  # the action last sent; None if that is the pose itself
    gravity: float = 9.81  # m/s^2
    _: KW_ONLY
    robot: Robot = field(default_factory=default_robot)
    fps: int = DEFAULT_FPS
    regions: tuple[Region, ...] = ()
    areas: tuple[Rectangle, ...] = ()  # where blocks may be put down; anywhere in the workspace if there are none
    glyph_faces: GlyphFaces = "one"
    rules: int = CURRENT_RULES
    disturbances: tuple[Disturbance, ...] = ()  # that act on the arm in the episode that was recorded from here

    def __post_init__(self) -> None:
        if not len(self.arm):
            object.__setattr__(self, "arm", np.array(self.robot.arm.home))
        if not len(self.fingers):
            object.__setattr__(self, "fingers", np.array(self.robot.home_fingers))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(block.name for block in self.blocks)

    @property
    def clock(self) -> Clock:
        return Clock(self.fps)

    @property
    def area(self) -> Area:
        """Where the centres of blocks may be put down."""
        return area_of(self.robot, self.areas)

    @cached_property
    def opening(self) -> float:
        """Metres between the gripper's pads."""
        return float(self.robot.gripper.opening(self.fingers))

    @property
    def last_action(self) -> np.ndarray:
        """The servos' targets as the scene begins: the arm's joints, then the opening."""
        return np.append(self.arm, self.opening) if self.command is None else self.command

    def slot(self, name: str) -> int:
        return self.names.index(name)

    def region(self, name: str) -> Region:
        return {region.name: region for region in self.regions}[name]

    def to_json(self) -> dict[str, Any]:
        """Plain values that survive JSON bit for bit."""
        return {
            "blocks": [asdict(block) for block in self.blocks],
            **{key: np.asarray(getattr(self, key)).tolist() for key in (*_NUMBERS, *_ARRAYS)},
            "robot": self.robot.to_json(),
            "fps": self.fps,
            "regions": [region.to_json() for region in self.regions],
            "areas": np.asarray(self.areas).tolist(),
            "glyph_faces": self.glyph_faces,
            "rules": self.rules,
            "disturbances": [asdict(one) | {"offset": list(one.offset)} for one in self.disturbances],
        }

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Scene":
        """The scene that `to_json` wrote. Format 1 lacks the keys from `robot` on."""
        numbers: dict[str, Any] = {key: values[key] for key in _NUMBERS if key in values}
        numbers |= {key: np.array(values[key], dtype=float) for key in _ARRAYS if values[key] is not None}
        return cls(
            blocks=tuple(Block(**block) for block in values["blocks"]),
            **numbers,
            robot=robot_from_json(values.get("robot")),
            fps=values.get("fps", FORMAT_1_FPS),
            regions=tuple(map(Region.from_json, values.get("regions", []))),
            areas=rectangles_from_json(values.get("areas", [])),
            glyph_faces=values.get("glyph_faces", "one"),
            rules=values.get("rules", 1),
            disturbances=tuple(map(Disturbance.from_json, values.get("disturbances", []))),
        )
