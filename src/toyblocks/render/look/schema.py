"""A look: how a scene is lit, dressed and filmed. The defaults are the `plain` look. Angles are in degrees.

A drawn look is a look too, with every value fixed: saved as a file, it makes the same pictures again.
"""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, field_validator, model_validator

from toyblocks.config.reading import read_yaml
from toyblocks.config.settings import Settings
from toyblocks.errors import InputError, suggest
from toyblocks.render.look.sources import HDRI_SOURCE, TABLE_SOURCE, files_among
from toyblocks.render.look.values import Number, Switch, words_in

BUILT_IN_LOOKS = ("plain", "randomized")
FRONT = "front"
MAX_KEY_LIGHTS, MAX_FILL_LIGHTS = 4, 8  # in one entry

Angle = Annotated[Any, Number(-360, 360)]
Share = Annotated[Any, Number(0, 1)]
Seed = Annotated[Any, Number(0, 2**31 - 1, whole=True)]
Kelvin = Annotated[Any, Number(2000, 15000)]
Tint = Annotated[Any, Number(-1, 1)]
Offset = Annotated[Any, Number(-3, 3)]
CameraName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]


class Environment(Settings):
    source: Annotated[Any, HDRI_SOURCE] = "apartment"
    """The HDRI that is both light and backdrop: a packaged one, `packaged`, `room`, a file or a folder."""
    rotation: Angle = -25.0
    """About the vertical."""
    strength: Annotated[Any, Number(0, 10)] = 0.45
    """The light that it sheds, where 1 alone exposes the table correctly."""
    seed: Seed = 0
    """Which room, if the source is `room`."""


class FillLight(Settings):
    count: Annotated[Any, Number(0, MAX_FILL_LIGHTS, whole=True)] = 1
    """How many such lights, each drawn on its own."""
    azimuth: Angle = 40.0
    """Where it stands: 0 is behind the front camera, 90 to its right."""
    elevation: Annotated[Any, Number(0, 90)] = 25.0
    """Above the horizon."""
    strength: Annotated[Any, Number(0, 10)] = 0.15
    """The light that they shed together on a surface that faces them."""
    temperature: Kelvin = 6500.0
    """Colour in kelvin: low is warm, 6500 is white."""
    tint: Tint = 0.0
    """Colour from magenta (-1) to green (1)."""
    softness: Share = 0.3
    """The lamp's size: 0 gives sharp shadows and highlights, 1 broad ones."""


class KeyLight(FillLight):
    count: Annotated[Any, Number(0, MAX_KEY_LIGHTS, whole=True)] = 1
    azimuth: Angle = -60.0
    elevation: Annotated[Any, Number(15, 90)] = 55.0
    strength: Annotated[Any, Number(0, 10)] = 0.85


class TableLook(Settings):
    material: Annotated[Any, TABLE_SOURCE] = "wood"
    """`wood`, `stone`, `fabric`, `metal`, `laminate`, `procedural` for any of them, a picture or a folder."""
    seed: Seed = 0
    """Which pattern and colour of that material."""
    scale: Annotated[Any, Number(0.05, 10)] = 0.6
    """Metres after which the pattern repeats."""
    rotation: Angle = 0.0
    """Of the pattern."""
    brightness: Annotated[Any, Number(0, 2)] = 1.0
    """A factor on its colour."""
    gloss: Share = 0.5
    """From matt to the most polished that the material comes."""


class BlockFinish(Settings):
    gloss: Share = 0.4
    """From matt to lacquered."""
    bevel: Annotated[Any, Number(0, 0.12)] = 0.06
    """The radius of the edges, as a share of the block's size."""
    wood: Share = 0.4
    """The body of glyph blocks, from white paint to bare wood."""
    marks: Annotated[Any, Switch()] = True
    """Whether faces without a glyph carry the marks that tell orientations apart."""
    seed: Seed = 0
    """Which ink each glyph has, and which shade each colour."""


class Sensor(Settings):
    exposure: Annotated[Any, Number(-4, 4)] = 0.0
    """In stops."""
    white_balance: Kelvin = 6500.0
    """The light that the camera takes for white: above 6500 the picture turns warm."""
    tint: Tint = 0.0
    """From magenta (-1) to green (1)."""
    noise: Annotated[Any, Number(0, 0.2)] = 0.0
    """Standard deviation at mid grey, as a share of full scale."""
    seed: Seed = 0
    """Which noise."""


class CameraLook(Settings):
    """A camera looks at the point (x, y, z) from `distance` away, in the frame of its mount."""

    mount: Literal["table", "wrist"] = "table"
    """`table`: the base's frame, with z from the table's top. `wrist`: from between the fingertips, z up the hand."""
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
    """Draw again, and as a last resort turn and back away, until every block stays in the picture."""


_WRIST = {"mount": "wrist", "x": 0.0, "z": -0.052, "distance": 0.131, "elevation": 55.0, "fov": 80.0}
_CAMERAS = {FRONT: {"keep_in_view": True}, "wrist": _WRIST}


def _merged(base: Any, changes: Any) -> Any:
    if not isinstance(base, dict) or not isinstance(changes, dict) or "choice" in {*base, *changes}:
        return changes
    return {**base, **{key: _merged(base.get(key), value) for key, value in changes.items()}}


@cache
def _built_in(name: str) -> dict[str, Any]:
    changes = {} if name == "plain" else yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_text())
    return _merged({"cameras": _CAMERAS}, changes)


class Look(Settings):
    """Keys that are left out have the values of the built-in look that it `extends`."""

    extends: Literal["plain", "randomized"] = Field("plain", exclude=True)
    """The built-in look that gives the keys left out."""
    environment: Environment = Environment()
    """The HDRI."""
    key_lights: tuple[KeyLight, ...] = Field((KeyLight(),), max_length=MAX_KEY_LIGHTS)
    """Lights that cast shadows: one entry or a list."""
    fill_lights: tuple[FillLight, ...] = Field((FillLight(),), max_length=MAX_KEY_LIGHTS * MAX_FILL_LIGHTS)
    """Lights that cast none."""
    table: TableLook = TableLook()
    """The table's top."""
    blocks: BlockFinish = BlockFinish()
    """The blocks' finish."""
    sensor: Sensor = Sensor()
    """What all cameras do to the light."""
    cameras: dict[CameraName, CameraLook] = Field(default_factory=dict)
    """`front`, `wrist`, and any others by name."""

    @model_validator(mode="before")
    @classmethod
    def _extend(cls, values: Any) -> Any:
        if isinstance(values, dict) and (base := values.get("extends", "plain")) in BUILT_IN_LOOKS:
            return _merged(_built_in(base), values)
        return values

    @field_validator("key_lights", "fill_lights", mode="before")
    @classmethod
    def _listed(cls, lights: Any) -> Any:
        return [lights] if isinstance(lights, dict) else lights

    @model_validator(mode="after")
    def _few_shadows(self) -> "Look":
        if sum(Number.most(light.count) for light in self.key_lights) > MAX_KEY_LIGHTS:
            raise ValueError(f"key_lights: at most {MAX_KEY_LIGHTS} lights in all can cast shadows")
        return self

    def hdri_files(self) -> list[Path]:
        return files_among(words_in(self.environment.source))

    def table_files(self) -> list[Path]:
        return files_among(words_in(self.table.material))


def load_look(name: str, folder: Path = Path()) -> Look:
    """A built-in look, or the one in the YAML file `name`, relative to `folder`."""
    if name in BUILT_IN_LOOKS:
        return Look.model_validate({"extends": name})
    path = folder / Path(name).expanduser()
    if not path.is_file():
        raise InputError(
            f"'{name}' is not a built-in look, and there is no file {path}. {suggest(name, BUILT_IN_LOOKS)}"
        )
    return read_yaml(path, Look)
