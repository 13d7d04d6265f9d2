"""The `render` section of the experiment file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from toyblocks.config.settings import Name, Settings
from toyblocks.errors import InputError, suggest
from toyblocks.render import batching
from toyblocks.render.look.checks import check_cameras, check_files
from toyblocks.render.look.schema import FRONT, WRIST, CameraName, Look, load_look, points_camera

if TYPE_CHECKING:
    from toyblocks.robots import Robot

Side = Annotated[int, Field(ge=16, le=4096)]


class VideoSettings(Settings):
    codec: Literal["h264", "av1"] = "h264"
    """AV1 files are smaller and take several times as long to encode."""
    crf: int = Field(20, ge=1, le=51)
    """Lower is closer to the rendered picture, and larger."""
    keyframe_interval: int = Field(10, ge=1, le=250)
    """Frames; fetching one frame decodes half as many on average."""


class _Shared(Settings):
    """What all passes have in common, as they end up in one dataset."""

    size: tuple[Side, Side] = (224, 224)
    """Width and height in pixels, both even."""
    cameras: tuple[CameraName, ...] = (FRONT, WRIST)
    """The cameras to film with. A look can define more."""
    depth: bool = False
    """Also store metric depth for each camera."""
    masks: bool = False
    """Also store instance masks for each camera."""
    video: VideoSettings = VideoSettings()
    """How pictures are encoded."""

    @property
    def kinds(self) -> list[str]:
        """The videos that each camera gives."""
        wanted = {"rgb": True, "depth": self.depth, "mask": self.masks}
        return [kind for kind in wanted if wanted[kind]]

    @field_validator("size")
    @classmethod
    def _even(cls, size: tuple[int, int]) -> tuple[int, int]:
        if any(side % 2 for side in size):
            raise ValueError(f"video needs even sides: did you mean {[side + side % 2 for side in size]}?")
        return size

    @field_validator("cameras")
    @classmethod
    def _distinct(cls, cameras: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(cameras)) < len(cameras):
            raise ValueError(f"'{max(cameras, key=cameras.count)}' is listed twice")
        if taken := [name for name in cameras if name.endswith(("_depth", "_mask"))]:
            raise ValueError(f"'{taken[0]}' can't name a camera: _depth and _mask are added by `depth` and `masks`")
        return cameras


class _Dressing(Settings):
    """What sets one pass apart from another."""

    name: Name
    """Names its folder under renders/, and seeds its draws."""
    look: Look = Field("randomized", validate_default=True)  # type: ignore[assignment]
    """`plain`, `randomized`, a YAML file, or the look itself."""
    swap_glyphs: bool = False
    """Give glyph blocks other glyphs in each copy, and rewrite names, goal and labels to match."""
    swap_colours: bool = False
    """The same for colour blocks."""

    @field_validator("look", mode="before")
    @classmethod
    def _load(cls, look: Any, info: ValidationInfo) -> Any:
        if not isinstance(look, str):
            return look
        try:
            return load_look(look, Path((info.context or {}).get("folder", ".")))
        except InputError as error:
            raise ValueError(str(error)) from error


class PassSettings(_Dressing):
    copies: int = Field(1, ge=1, le=1000)
    """How many times each episode is shot, each with a draw of its own."""

    @field_validator("look")
    @classmethod
    def _readable(cls, look: Look, info: ValidationInfo) -> Look:
        try:
            if info.context:  # a stored configuration stays readable where its files are absent
                check_files(look)
        except InputError as error:
            raise ValueError(str(error)) from error
        return look


class Film(_Dressing, _Shared):
    """All the settings that one pass's pictures depend on, and no others. It survives JSON."""

    @property
    def points_camera(self) -> str:
        """The camera in whose picture points are given."""
        return points_camera(self.cameras, self.look)

    def host_megabytes(self, device: str, episodes_at_once: int = 1) -> int:
        """The most of the host's memory that a job takes to film this on that device."""
        return batching.host_megabytes(device, self.size, len(self.cameras) * len(self.kinds), episodes_at_once)

    def files(self) -> list[Path]:
        """The user's HDRIs and pictures that it can draw."""
        return [*self.look.hdri_files(), *self.look.table_files()]


class RenderSettings(_Shared):
    passes: tuple[PassSettings, ...] = Field(default_factory=lambda: (PassSettings(name="random"),))
    """Each shoots every episode in its own look, and all are merged. `[]` makes a dataset without video."""

    @model_validator(mode="after")
    def _consistent(self) -> "RenderSettings":
        names = [entry.name.lower() for entry in self.passes]
        if len(set(names)) < len(names):
            raise ValueError(f"two passes are named '{max(names, key=names.count)}'")
        if self.passes and not self.cameras:
            raise ValueError("`cameras` is empty: for a dataset without video write `passes: []`")
        if (self.depth or self.masks) and not self.passes:
            raise ValueError("depth and masks are rendered, so they need at least one entry in `passes`")
        for entry in self.passes:
            if unknown := [camera for camera in self.cameras if camera not in entry.look.cameras]:
                hint = suggest(unknown[0], entry.look.cameras)
                raise ValueError(f"the look of pass '{entry.name}' defines no camera '{unknown[0]}'. {hint}")
        chosen = {points_camera(self.cameras, entry.look) for entry in self.passes}
        if len(chosen) > 1:
            raise ValueError(
                f"points are given in the first fixed camera, which is '{min(chosen)}' in one pass and '{max(chosen)}' "
                "in another: give each camera the same `mount` in all passes"
            )
        return self

    @property
    def points_camera(self) -> str:
        """The camera in whose picture points are given. Without video it is the front camera."""
        return points_camera(self.cameras, self.passes[0].look) if self.passes else FRONT

    def check_cameras(self, robot: "Robot", table_height: float | None = None) -> None:
        """Raise InputError if a calibrated camera that is filmed can't see where this robot works."""
        for entry in self.passes:
            try:
                check_cameras(entry.look, self.cameras, robot, table_height)
            except InputError as error:
                raise InputError(f"in the look of pass '{entry.name}', {error}") from error

    def film(self, name: str) -> Film:
        """The settings of the pass called `name`."""
        entry = next(entry for entry in self.passes if entry.name == name)
        shared = {key: getattr(self, key) for key in _Shared.model_fields}
        return Film(**shared, **{key: getattr(entry, key) for key in _Dressing.model_fields})
