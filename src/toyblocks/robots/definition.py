"""What a person says about a robot: the keys of a robot file. Whatever is left out is read or measured."""

import math
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    ValidationInfo,
    field_validator,
    model_validator,
)

from toyblocks.config.settings import Name, Settings
from toyblocks.errors import suggest
from toyblocks.plugins import modules_in
from toyblocks.robots.arm import FULL_FREEDOM, MOST_JOINTS
from toyblocks.robots.links import Triple

type Pair = tuple[float, float]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) or value is None else [value]


def _in_units(unit: str, largest: float) -> AfterValidator:
    """Refuses a number beyond any robot's. Data sheets give degrees and millimetres, which would pass unnoticed."""

    def check(given: Any) -> Any:
        for value in _listed(given) or ():
            if abs(value) > largest:
                raise ValueError(f"{value:g} is too large. Give it in {unit}")
        return given

    return AfterValidator(check)


RADIANS = _in_units("radians", largest=5 * math.pi)
RADIANS_A_SECOND = _in_units("rad/s", largest=20.0)
METRES_A_SECOND = _in_units("m/s", largest=15.0)

#: One positive number for each joint, or one for all.
PerJoint = Annotated[tuple[PositiveFloat, ...] | None, BeforeValidator(_listed)]


class ModelSource(Settings):
    package: str = ""
    """An installed distribution, if `model` is a path inside it."""
    model: str = ""
    """An MJCF or URDF file, relative to the robot file."""
    credit: str = ""
    """A sentence for a dataset's card: whose model it is, and under which licence."""

    @field_validator("model")
    @classmethod
    def _beside_the_robot_file(cls, model: str, info: ValidationInfo) -> str:
        if not model or info.data.get("package"):
            return model
        folder = (info.context or {}).get("folder", Path.cwd())
        return str(folder / Path(model).expanduser())


class PostureDefinition(Settings):
    """See `arm.Posture`."""

    rest: tuple[float, ...]
    outward: tuple[float, ...]
    swivel: tuple[float, ...]
    natural: tuple[PositiveFloat, ...]


class ArmDefinition(ModelSource):
    joints: Annotated[tuple[str, ...], Field(min_length=FULL_FREEDOM - 1, max_length=MOST_JOINTS)]
    """Five to seven hinges, from the base outwards."""
    flange: str = ""
    """The link or site on which a gripper from another model is mounted, with z or x pointing out of the arm."""
    base_turn: Annotated[float, RADIANS] = 0.0
    """Radians by which the model is turned about the vertical, so that the table lies along +x."""
    lower: Annotated[tuple[float, ...] | None, RADIANS] = None
    """Joint limits in radians. By default the model's."""
    upper: Annotated[tuple[float, ...] | None, RADIANS] = None
    """As `lower`."""
    plan_limits: dict[str, Annotated[Pair, RADIANS]] = Field(default_factory=dict)
    """Narrower limits for planned motions, by joint: to keep an elbow from straightening, say."""
    speed: Annotated[PerJoint, RADIANS_A_SECOND] = None
    """rad/s. By default a URDF's; an MJCF has none."""
    acceleration: PerJoint = (5.0,)
    """rad/s^2."""
    torque: PerJoint = None
    """N m. By default the model's."""
    tool_speed: Annotated[PositiveFloat, METRES_A_SECOND] = 1.0
    """m/s."""
    tool_turn_speed: Annotated[PositiveFloat, RADIANS_A_SECOND] = 3.14
    """rad/s."""
    stiffness: PerJoint = None
    """N m/rad of the simulated servos. By default it follows from `torque`."""
    armature: PerJoint = None
    """kg m^2 of motor inertia. By default it follows from `torque`."""
    home: tuple[float, ...] | None = None
    """Where episodes start, with the tool over the table and the elbow as plans should keep it."""
    lift: tuple[float, ...] | None = None
    """What to add to `home` to raise the tool, for starts over a tall tower."""
    posture: PostureDefinition | None = None
    """The first guess of inverse kinematics."""
    spheres: tuple[tuple[int, float, float, float, PositiveFloat], ...] | None = None
    """Collision spheres as link, x, y, z and radius. By default they are fitted to the meshes."""
    trunk: Pair | None = None
    """The radius and the top of a cylinder around the first links, from which the hand keeps away."""

    @model_validator(mode="after")
    def _one_value_for_each_joint(self) -> Self:
        if not self.model:
            raise ValueError("`model` is missing: name an MJCF or URDF file")
        count = len(self.joints)
        exact = {key: getattr(self, key) for key in ("lower", "upper", "home", "lift")} | dict(self.posture or ())
        shared = {key: getattr(self, key) for key in ("speed", "acceleration", "torque", "stiffness", "armature")}
        for key, values in (exact | shared).items():
            if values is not None and len(values) != count and (key in exact or len(values) != 1):
                raise ValueError(f"`{key}` has {len(values)} values, but there are {count} joints")
        if unknown := self.plan_limits.keys() - set(self.joints):
            raise ValueError(f"`plan_limits` names '{min(unknown)}', which is not one of `joints`")
        return self


class GripperDefinition(ModelSource):
    """Without a `model`, the gripper is part of the arm's."""

    joints: Annotated[dict[str, Pair], Field(min_length=1)]
    """Each joint's value when closed and when open. Joints that mimic these may be left out."""
    pads: tuple[str, str]
    """The two links that touch a block. One of them may be fixed to the hand."""
    tool: str = ""
    """The link or site at the tool's origin. By default the middle of the closed grip."""
    hand: str = ""
    """The link at which the gripper begins. By default the one that carries its joints."""
    mount: str = "world"
    """The frame of the gripper's own `model` that meets the arm's flange."""
    speed: Annotated[PositiveFloat, METRES_A_SECOND]
    """m/s of opening."""
    force: PositiveFloat
    """N at each pad."""
    stiffness: PositiveFloat | None = None
    """N/m of the simulated servo. By default it follows from `force`."""
    max_opening: PositiveFloat | None = None
    """m. By default the gap between the open pads."""
    boxes: dict[str, tuple[tuple[Triple, Triple], ...]] = Field(default_factory=dict)
    """Collision boxes as centre and half edges, by link, a pad's first. By default they are fitted to the meshes."""
    outline: tuple[Triple, ...] = ()
    """Points in the tool's frame, one of which is the open gripper's lowest. By default the corners of its boxes."""
    shade_boxes: tuple[tuple[int, Triple, Triple, PositiveFloat], ...] = ()
    """Link, centre, half edges and reach of boxes that darken what they come near. By default the renderer's."""


class LeanDefinition(Settings):
    """A row of `workspace.LeanReach`, for all heights."""

    leans: tuple[float, ...]
    nearest: tuple[float, ...]
    furthest: tuple[float, ...]

    @model_validator(mode="after")
    def _one_value_for_each_lean(self) -> Self:
        if not 0 < len(self.leans) == len(self.nearest) == len(self.furthest) or sorted(self.leans) != list(self.leans):
            raise ValueError("expected rising `leans`, with one of `nearest` and one of `furthest` for each")
        return self


class Rectangle(Settings):
    x: Pair
    y: Pair

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.x[0] >= self.x[1] or self.y[0] >= self.y[1]:
            raise ValueError("the low end of each range comes first")
        return self


class WorkspaceDefinition(Settings):
    """Metres, in the base frame. By default each follows from the arm's reach."""

    blocks: Rectangle | None = None
    """Where block centres start and are put down."""
    table: Rectangle | None = None
    """The table's top."""
    block_size: Pair | None = None
    """The default of `physics.block_size`."""
    table_height: Pair | None = None
    """The default of `physics.table_height`."""
    inner_radius: PositiveFloat | None = None
    """How near to the base the hand may pass."""
    tower_reach: Annotated[tuple[Pair, ...], Field(min_length=1)] | None = None
    """Rows of a height, and the distance from the base up to which a block's top can be set down there."""
    lean_reach: LeanDefinition | None = None
    """How near and how far the tool can lean outward by each amount. It ranks grasps before they are tried."""
    scale: PositiveFloat | None = None
    """The robot's size, as a share of one that reaches about 0.8 m."""

    @field_validator("table_height")
    @classmethod
    def _in_order(cls, span: Pair | None) -> Pair | None:
        if span and span[0] > span[1]:
            raise ValueError("the low end comes first")
        return span


class RobotDefinition(Settings):
    name: Name
    """A dataset's `robot_type`."""
    title: str = ""
    """The robot's name in a dataset's card. By default `name`."""
    arm: ArmDefinition
    gripper: GripperDefinition
    """The gripper's keys, or the name of one of ours."""
    gripper_turn: Annotated[float, RADIANS] = 0.0
    """Radians by which a mounted gripper is turned about the flange's z axis."""
    workspace: WorkspaceDefinition = WorkspaceDefinition()

    @field_validator("gripper", mode="before")
    @classmethod
    def _named_gripper(cls, gripper: Any) -> Any:
        if not isinstance(gripper, str):
            return gripper
        ours = {module.__name__.rpartition(".")[2]: module for module in modules_in("toyblocks.robots.grippers")}
        mountable = {name: module.GRIPPER for name, module in ours.items() if module.GRIPPER.model}
        if gripper not in mountable:
            raise ValueError(f"unknown gripper '{gripper[:60]}'. {suggest(gripper, mountable)}")
        return mountable[gripper]

    @model_validator(mode="after")
    def _has_a_flange(self) -> Self:
        if self.gripper.model and not self.arm.flange:
            raise ValueError("the gripper comes from another model, so `arm.flange` must say where it is mounted")
        return self
