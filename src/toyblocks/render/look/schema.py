"""A look: how a scene is lit, dressed and filmed. The defaults are the `plain` look. Angles are in degrees.

A drawn look is a look too, with every value fixed: saved as a file, it makes the same pictures again.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator
from ruamel.yaml import YAML

from toyblocks.config.reading import read_yaml
from toyblocks.config.settings import Settings
from toyblocks.errors import InputError, suggest
from toyblocks.render.look.cameras import FRONT, LENGTHS, WRIST, CameraLook, CameraName, Variation, is_calibration
from toyblocks.render.look.sources import HDRI_SOURCE, TABLE_SOURCE, files_among, plugins_among
from toyblocks.render.look.values import Angle, Number, Switch, open_keys, words_in

if TYPE_CHECKING:
    import numpy as np

    from toyblocks.world.scene import Scene

BUILT_IN_LOOKS = ("plain", "randomized")
MAX_KEY_LIGHTS = 4  # in all
MAX_FILL_LIGHTS = 8  # in one entry
SINGLE_SECTIONS = ("environment", "table", "blocks", "sensor")
LIGHT_SECTIONS = ("key_lights", "fill_lights")

Share = Annotated[Any, Number(0, 1)]
Seed = Annotated[Any, Number(0, 2**31 - 1, whole=True)]
Kelvin = Annotated[Any, Number(2000, 15000)]
Tint = Annotated[Any, Number(-1, 1)]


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
    """`wood`, `stone`, `fabric`, `metal`, `laminate`, `procedural` for any, a plug-in, a picture or a folder."""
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


_WRIST_CAMERA = {"mount": "wrist", "x": 0.0, "z": -0.052, "distance": 0.131, "elevation": 55.0, "fov": 80.0}
_PLAIN = {"cameras": {FRONT: {"keep_in_view": True}, WRIST: _WRIST_CAMERA}}


def _merged(base: Any, changes: Any) -> Any:
    """`base` with `changes`, section by section. A choice is one value, and not a section."""
    are_sections = isinstance(base, dict) and isinstance(changes, dict) and "choice" not in {*base, *changes}
    if not are_sections:
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


@cache
def _built_in(name: str) -> dict[str, Any]:
    if name == "plain":
        return _PLAIN
    return _merged(_PLAIN, YAML(typ="safe").load(Path(__file__).with_name(f"{name}.yaml")))


def _extended_camera(built_in: dict[str, Any], given: Any) -> Any:
    """A calibration takes only its mount from the built-in camera of its name."""
    if not isinstance(given, dict):
        return given
    if is_calibration(given):
        return {"mount": built_in.get("mount", "base"), **given}
    left_out = [key for key in LENGTHS if key not in given]
    return _merged(built_in | {"follows_robot": left_out}, given)


def _extended(built_in: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    look = _merged(built_in, values)
    given = values.get("cameras", {})
    if isinstance(given, dict):
        look["cameras"] = {
            name: _extended_camera(built_in["cameras"].get(name, {}), given.get(name, {})) for name in look["cameras"]
        }
    return look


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
            return _extended(_built_in(base), values)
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

    def draw(
        self,
        scene: "Scene",
        seed: int = 0,
        size: tuple[int, int] = (224, 224),
        block_poses: "np.ndarray | None" = None,
    ) -> "Look":
        """The look with every range and choice decided, as `Renderer` takes it.

        Cameras with `keep_in_view` show the blocks at all of `block_poses` (T, N, 7), by default where they start, in
        pictures of that `size`.
        """
        from toyblocks.render.look.draws import draw_look

        return draw_look(self, (seed,), scene, scene.poses[None] if block_poses is None else block_poses, size)

    def open_keys(self) -> list[str]:
        """The keys that hold a range or a choice, such as `sensor.noise`. A drawn look has none."""
        sections: dict[str, Settings] = {name: getattr(self, name) for name in SINGLE_SECTIONS}
        for name in LIGHT_SECTIONS:
            sections |= {f"{name}[{index}]": light for index, light in enumerate(getattr(self, name))}
        sections |= {f"cameras.{name}": camera for name, camera in self.cameras.items()}
        keys = [f"{place}.{key}" for place, section in sections.items() for key in open_keys(section)]
        return keys + [f"cameras.{name}.vary" for name, camera in self.cameras.items() if camera.vary != Variation()]

    def plugin_materials(self) -> list[str]:
        """The `module:object` of each plug-in that the table can be made of."""
        return plugins_among(words_in(self.table.material))

    def hdri_files(self) -> list[Path]:
        return files_among(words_in(self.environment.source))

    def table_files(self) -> list[Path]:
        return files_among(words_in(self.table.material))


def points_camera(filmed: Sequence[str], look: Look) -> str:
    """The camera in whose picture points are given.

    It is `front` if that is filmed or none is. Otherwise it is the first fixed camera, or else the first.
    """
    if FRONT in filmed or not filmed:
        return FRONT
    fixed = [name for name in filmed if look.cameras[name].mount != "wrist"]
    return (fixed or filmed)[0]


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
