"""A camera as a look describes it: aimed at a point, or given by its calibration."""

from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from toyblocks.config.settings import Settings
from toyblocks.render import lenses
from toyblocks.render.look.values import Angle, Number

if TYPE_CHECKING:
    from toyblocks.robots import Robot

FRONT, WRIST = "front", "wrist"

CameraName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Offset = Annotated[Any, Number(-3, 3)]
Pixels = Annotated[int, Field(ge=1, le=65536)]
Length = Literal["x", "y", "z", "distance"]

LENGTHS: tuple[Length, ...] = ("x", "y", "z", "distance")
AIM_KEYS = (*LENGTHS, "azimuth", "elevation", "roll", "fov", "shift_x", "shift_y", "follows_robot")
NEEDED_FOR_CALIBRATION = {"pose": "[x, y, z, qw, qx, qy, qz]", "intrinsics": "[fx, fy, cx, cy]", "resolution": "[w, h]"}
CALIBRATION_KEYS = (*NEEDED_FOR_CALIBRATION, "distortion", "vary")

#: The built-in looks are written for a workspace of scale 1 with this centre (x, y), and a gripper this long. Metres.
REFERENCE_CENTRE = (0.5, 0.0)
REFERENCE_GRIPPER_LENGTH = 0.1034

FURTHEST = 10.0  # m from its mount
QUATERNION_TOLERANCE = 0.02  # by which its length may miss 1: enough for one written with two decimals
WIDEST_SLOPE = 10.0  # of a ray from the optical axis, along either side of the picture: 84 degrees
VIEW_ANGLES = np.radians([1, 170])  # the narrowest and widest that `vary.fov` can make a lens
MOST_UNSEEN = 0.1  # the share of a picture, in its corners, that may lie outside the lens's field
# A principal point's offset from the picture's middle, as a share of each side.
CENTRED = 0.04  # at most, in an uncropped picture
FAR_OFF_CENTRE = 0.1  # a 4:3 picture with its sides swapped has 0.125 and 0.167
_PROBES = 32  # along each side of the grid of pixels at which a lens is checked


def _check_lens(resolution: tuple[int, int], intrinsics: ArrayLike, distortion: ArrayLike) -> None:
    pixels = lenses.pixel_grid(resolution, _PROBES, _PROBES)
    slopes = lenses.pixels_to_slopes(pixels, np.array(intrinsics), np.array(distortion))
    unseen = np.isnan(slopes[..., 0]).mean()
    if unseen > MOST_UNSEEN:
        raise ValueError(
            f"`distortion` folds the picture, so that no ray reaches {unseen:.0%} of it. "
            "Check that it is OpenCV's [k1, k2, p1, p2, k3] and not a fisheye model, or narrow `vary`"
        )
    if np.nanmax(np.abs(slopes)) > WIDEST_SLOPE:
        widest = 2 * np.degrees(np.arctan(WIDEST_SLOPE))
        raise ValueError(f"the lens is wider than {widest:.0f} degrees: are fx and fy in pixels?")


def _has_swapped_sides(resolution: tuple[int, int], principal_point: tuple[float, float]) -> bool:
    """Whether the point is far off centre both ways, yet in the middle of the picture turned on its side."""
    as_given = np.abs(np.divide(principal_point, resolution) - 0.5)
    swapped = np.abs(np.divide(principal_point, resolution[::-1]) - 0.5)
    return bool(as_given.min() > FAR_OFF_CENTRE and swapped.max() < CENTRED)


class Variation(Settings):
    """How far each draw may depart from the calibration. All are uniform, and to either side."""

    position: float = Field(0.0, ge=0, le=1)
    """Metres along each axis."""
    angle: float = Field(0.0, ge=0, le=45)
    """Degrees about each of the camera's axes."""
    fov: float = Field(0.0, ge=0, le=20)
    """Degrees of the angle of view across the picture's shorter side; fx and fy change together."""
    centre: float = Field(0.0, ge=0, le=0.2)
    """The principal point, as a share of the width and of the height."""


class CameraLook(Settings):
    """A camera looks at the point (x, y, z) from `distance` away, or has the `pose` and lens of a calibration."""

    mount: Literal["table", "base", "wrist"] = "table"
    """`base`: the robot's base frame, the default with `pose`. `table`: the same, with z from the table's top.
    `wrist`: with `pose` the tool's frame; else from between the fingertips, with z up the hand."""
    x: Offset = 0.5
    """The point that it looks at, in metres: ahead of the robot."""
    y: Offset = 0.0
    """The same, to the front camera's right."""
    z: Offset = 0.12
    """The same, up."""
    distance: Annotated[Any, Number(0.02, 10)] = 1.0
    """Metres from that point."""
    azimuth: Angle = 0.0
    """Where it stands around that point: 0 is at +x, 90 at +y."""
    elevation: Annotated[Any, Number(-90, 90)] = 32.0
    """How far above that point it stands."""
    roll: Angle = 0.0
    """About its line of sight."""
    fov: Annotated[Any, Number(5, 140)] = 38.0
    """The focal length, as the angle of view across the picture's shorter side."""
    shift_x: Annotated[Any, Number(-0.5, 0.5)] = 0.0
    """The principal point's offset from the centre, as a share of the width."""
    shift_y: Annotated[Any, Number(-0.5, 0.5)] = 0.0
    """The same, as a share of the height."""
    keep_in_view: bool = False
    """Draw again until every block stays in the picture. As a last resort, a camera without `pose` backs away."""
    follows_robot: tuple[Length, ...] = ()
    """The lengths that are fitted to the robot's workspace or gripper. By default, those that the look leaves out."""
    pose: tuple[float, ...] | None = None
    """Calibration: camera to mount, as x, y, z and a quaternion w, x, y, z. Its axes are x right, y down, z ahead."""
    intrinsics: tuple[float, ...] | None = None
    """Calibration: fx, fy, cx and cy in pixels, counted from the picture's top left corner."""
    resolution: tuple[Pixels, Pixels] | None = None
    """The width and height at which `intrinsics` hold. They are scaled to the size that is rendered."""
    distortion: tuple[float, ...] = (0.0,) * lenses.COEFFICIENTS
    """Calibration: OpenCV's k1, k2, p1, p2 and k3."""
    vary: Variation = Variation()
    """Ranges around the calibration."""

    @property
    def calibrated(self) -> bool:
        return self.pose is not None

    @model_validator(mode="before")
    @classmethod
    def _one_kind(cls, values: Any) -> Any:
        if not is_calibration(values):
            return values
        for key, form in NEEDED_FOR_CALIBRATION.items():
            if values.get(key) is None:
                raise ValueError(f"a calibrated camera needs `{key}: {form}` too")
        for key in AIM_KEYS:
            if key in values:
                raise ValueError(f"`{key}` is for a camera without `pose`: to move a calibrated one, use `vary`")
        return {"mount": "base", **values}

    @field_validator("pose")
    @classmethod
    def _rigid(cls, pose: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if pose is None:
            return None
        position, quaternion = pose[:3], pose[3:]
        if len(quaternion) != 4:
            raise ValueError(f"expected seven numbers, {NEEDED_FOR_CALIBRATION['pose']}, but found {len(pose)}")
        if np.abs(position).max() > FURTHEST:
            raise ValueError(f"the camera is more than {FURTHEST:g} m from its mount: write its position in metres")
        length = np.hypot.reduce(quaternion)
        if abs(length - 1) > QUATERNION_TOLERANCE:
            raise ValueError(f"the last four numbers are a quaternion, whose length should be 1, not {length:.3g}")
        return pose

    @field_validator("intrinsics")
    @classmethod
    def _focused(cls, intrinsics: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if intrinsics is None:
            return None
        if len(intrinsics) != 4:
            raise ValueError(f"expected four numbers, [fx, fy, cx, cy], but found {len(intrinsics)}")
        if min(intrinsics[:2]) <= 0:
            raise ValueError("the focal lengths fx and fy should be above 0")
        return intrinsics

    @field_validator("distortion")
    @classmethod
    def _five_coefficients(cls, distortion: tuple[float, ...]) -> tuple[float, ...]:
        """OpenCV also writes four, without k3, and longer lists whose tails are zero."""
        if len(distortion) < lenses.COEFFICIENTS - 1 or any(distortion[lenses.COEFFICIENTS :]):
            raise ValueError(f"expected OpenCV's five numbers, [k1, k2, p1, p2, k3], but found {len(distortion)}")
        return (*distortion, 0.0)[: lenses.COEFFICIENTS]

    @model_validator(mode="after")
    def _plausible_lens(self, info: ValidationInfo) -> "CameraLook":
        """At the ends of its ranges too, so that every draw of it is valid."""
        if self.intrinsics is None or self.resolution is None:
            return self
        width, height = self.resolution
        _, _, cx, cy = self.intrinsics
        # A stored look is read without a context. It may be a draw, whose principal point `vary` has moved anywhere.
        if info.context and _has_swapped_sides(self.resolution, (cx, cy)):
            raise ValueError(
                f"the principal point ({cx:g}, {cy:g}) is the middle of a picture of {height}x{width}, not of "
                f"{width}x{height}. Write `resolution: [{height}, {width}]`, which is [width, height], "
                "or swap cx and cy"
            )
        if not (0 <= cx <= width and 0 <= cy <= height):
            raise ValueError(
                f"the principal point ({cx:g}, {cy:g}) lies outside a picture of {width}x{height}: "
                "`intrinsics` are [fx, fy, cx, cy] and `resolution` is [width, height]"
            )
        for shift in set(product([-self.vary.centre, self.vary.centre], repeat=2)):
            _check_lens(self.resolution, self.varied_intrinsics(self.vary.fov, shift), self.distortion)
        return self

    def varied_intrinsics(self, widening: float, shift: ArrayLike) -> tuple[float, ...]:
        """For a view that is that many degrees wider, and a principal point moved by shares (2,) of the picture."""
        intrinsics = np.array(self.intrinsics)
        resolution = np.array(self.resolution)
        if widening:
            shorter = resolution.argmin()
            angle = 2 * np.arctan(resolution[shorter] / 2 / intrinsics[shorter])
            wider = np.clip(angle + np.radians(widening), *VIEW_ANGLES)
            intrinsics[:2] *= np.tan(angle / 2) / np.tan(wider / 2)
        intrinsics[2:] = np.clip(intrinsics[2:] + resolution * shift, 0, resolution)
        return tuple(intrinsics.tolist())

    @model_serializer(mode="wrap")
    def _own_keys(self, serialize: SerializerFunctionWrapHandler) -> Any:
        """Only the keys of its kind."""
        unused = set(AIM_KEYS if self.calibrated else CALIBRATION_KEYS)
        if not self.follows_robot:
            unused.add("follows_robot")
        return {key: value for key, value in serialize(self).items() if key not in unused}

    def for_robot(self, robot: "Robot") -> "CameraLook":
        """The camera with the lengths in `follows_robot` fitted to that robot."""
        if not self.follows_robot:
            return self
        if self.mount == "wrist":
            length = float(robot.gripper.tool[2])
            scale = length / REFERENCE_GRIPPER_LENGTH
            # A gripper with one moving jaw holds things off the tool's axis. The wrist's y is the tool's -y.
            offsets = {"y": -robot.gripper.grip_centre(np.array(robot.gripper.max_opening / 2))[1]}
        else:
            scale = robot.workspace.scale
            x, y = robot.workspace.centre - scale * np.array(REFERENCE_CENTRE)
            offsets = {"x": x, "y": y}
        fitted: dict[str, Any] = {"follows_robot": ()}
        for key in self.follows_robot:
            fitted[key] = Number.scaled(getattr(self, key), scale, offsets.get(key, 0.0))
        return self.model_copy(update=fitted)


def is_calibration(values: Any) -> bool:
    """Whether a camera, as it is written in a look, is a calibrated one."""
    return isinstance(values, dict) and any(key in values for key in CALIBRATION_KEYS)
