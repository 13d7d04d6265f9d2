"""A drawn look made into what the kernels read: the table's texture, the blocks' skins, the sky and the lamps."""

import importlib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.keys import keyed_rng
from toyblocks.render.assets import environments, faces
from toyblocks.render.assets.geometry import FIRST_BLOCK_BODY, table_corners
from toyblocks.render.assets.materials._noise import Material, colour
from toyblocks.render.assets.pictures import TEXTURE_SIZE, read_texture
from toyblocks.render.look.schema import BlockFinish, Look, TableLook
from toyblocks.render.look.sources import MATERIALS
from toyblocks.render.raster.kernels.boxes import Box
from toyblocks.render.raster.kernels.draw import Set
from toyblocks.render.raster.kernels.lanes import pack
from toyblocks.render.raster.kernels.light import BACKDROP_RANGE, REFLECTION_SIZE, Harmonics, Sky
from toyblocks.render.raster.kernels.surfaces import TEXTURE_LEVELS, BlockSkin, Finish, TableTop
from toyblocks.render.raster.lamps import Lamps, light_colour, shed_on_table
from toyblocks.robots.panda import LINKS
from toyblocks.storage.digests import file_stamp
from toyblocks.world.blocks import GLYPHS, Block
from toyblocks.world.scene import Scene

#: Display colours under white light, far enough apart to keep their names under any draw of the default look.
BLOCK_COLOURS = {
    "red": (205, 30, 32), "green": (36, 158, 58), "blue": (30, 78, 205), "yellow": (240, 214, 30),
    "orange": (240, 124, 20), "purple": (122, 48, 176), "pink": (244, 138, 204), "cyan": (40, 200, 214),
    "brown": (112, 68, 36), "white": (238, 238, 238), "grey": (126, 126, 128), "black": (26, 26, 28),
}  # fmt: skip
#: Glyph blocks are pale with dark print and edges, as no colour block is.
INKS = ((140, 24, 28), (22, 48, 128), (16, 88, 48), (34, 32, 36), (84, 34, 110), (12, 82, 100))
PAINTED, BARE_WOOD, MARKS = (240, 230, 208), (226, 192, 140), (128, 112, 96)

#: Albedo of meshes.PAINTS, then of the stand and its plate.
PAINT_ALBEDO = (
    (0.72,) * 3,
    (0.52, 0.54, 0.56),
    (0.025,) * 3,
    (0.02, 0.25, 0.55),
    (0.05, 0.052, 0.058),
    (0.26, 0.27, 0.29),
)
PAINT_ROUGHNESS, BLOCK_ROUGHNESS = 0.3, (0.7, 0.2)
DIELECTRIC = 0.04  # what paint and varnish reflect head on
BACKDROP_GAIN = 1.5  # the lamps light the scene but not the HDRI, which would look dim behind it
BLOCK_REACH = 1.2  # edges from a block within which it darkens and is mirrored

#: (link, centre, half extents, reach) in m: the parts of the gripper that darken what they come near.
GRIPPER_BOXES = (
    ("hand", (0, 0, 0.025), (0.024, 0.095, 0.04), 0.09),
    ("leftfinger", (0, 0.011, 0.028), (0.009, 0.01, 0.025), 0.018),
    ("rightfinger", (0, -0.011, 0.028), (0.009, 0.01, 0.025), 0.018),
)


def _struct(kind: Any, **values: Any) -> Any:
    made = kind()
    for name, value in values.items():
        setattr(made, name, value)
    return made


def _texels(texels: np.ndarray, device: Any) -> Any:
    return wp.array(texels.ravel(), dtype=int, device=device, copy=not device.is_cpu)


@lru_cache(maxsize=8)
def _picture(path: Path, version: str) -> Material:
    return Material(np.ascontiguousarray(read_texture(path).transpose(2, 0, 1)), roughness=(0.8, 0.16))


def _material(table: TableLook) -> Material:
    if table.material not in MATERIALS:
        return _picture(Path(table.material), file_stamp(Path(table.material)))
    module = importlib.import_module(f"toyblocks.render.assets.materials.{table.material}")
    return module.make(keyed_rng("table", table.seed))


def _mipmaps(albedo: np.ndarray) -> np.ndarray:
    """Texels as `TableTop.texels`."""
    texels, row = np.zeros((2 * TEXTURE_SIZE + TEXTURE_LEVELS, TEXTURE_SIZE + 1), dtype=np.int32), 0
    for _ in range(TEXTURE_LEVELS):
        side = albedo.shape[1] + 1
        texels[row : row + side, :side] = np.pad(pack(np.sqrt(albedo)), (0, 1), mode="wrap")
        halved = albedo[:, ::2] + albedo[:, 1::2]
        albedo, row = 0.25 * (halved[:, :, ::2] + halved[:, :, 1::2]), row + side
    return texels


def _finish(index: int, roughness: float, reflectance: Any = DIELECTRIC) -> Any:
    return _struct(Finish, roughness=roughness, reflectance=wp.vec3(reflectance), blurred=index * REFLECTION_SIZE)


def _table(table: TableLook, height: float, device: Any) -> tuple[Any, np.ndarray]:
    """The table's top, and its mean colour."""
    material, (lower, upper), turn = _material(table), table_corners(height), np.radians(table.rotation)
    mean = table.brightness * material.albedo[:, ::8, ::8].mean(axis=(1, 2), dtype=float)
    roughness = float(np.interp(table.gloss, (0, 1), material.roughness))
    varnish = DIELECTRIC * (1 + 2 * max(0.45 - roughness, 0))
    top = _struct(
        TableTop,
        texels=_texels(_mipmaps(np.maximum(material.albedo * (table.brightness * (1 - material.metallic)), 0)), device),
        to_texture=wp.vec2(np.cos(turn) / table.scale, np.sin(turn) / table.scale),
        mirrored=int(table.material not in MATERIALS),
        centre=wp.vec3((lower + upper) / 2),
        half=wp.vec3((upper - lower) / 2),
        finish=_finish(0, roughness, varnish + material.metallic * mean),
    )
    return top, mean


def _skin(block: Block, slot: int, size: float, finish: BlockFinish) -> Any:
    first_mark = faces.FIRST_MARK if finish.marks else faces.FIRST_BLANK
    if block.colour:
        body = colour(BLOCK_COLOURS[block.colour]) * keyed_rng("shade", finish.seed, block.colour).uniform(0.85, 1.03)
        marks = body + 0.06 if block.colour == "black" else 0.5 * body
        look = {"body": body, "edges": body, "marks": marks, "ink": marks}
        glyph, grain = first_mark + 4, 0.0
    else:
        # By slot, not by glyph: the ink must not give away a glyph that faces the other way.
        ink = colour(INKS[keyed_rng("ink", finish.seed, slot).integers(len(INKS))])
        body = colour(PAINTED) + finish.wood * (colour(BARE_WOOD) - colour(PAINTED))
        look = {"body": body, "edges": 0.8 * ink + 0.04 * body, "marks": colour(MARKS), "ink": ink}
        glyph, grain = GLYPHS.index(block.glyph), 0.4 * finish.wood * finish.marks
    colours = {name: wp.vec3(value) for name, value in look.items()}
    return _struct(
        BlockSkin, size=size, bevel=finish.bevel * size, grain=grain, first_mark=first_mark, glyph=glyph, **colours
    )


def _boxes(skins: list[Any], light: np.ndarray) -> list[Any]:
    blocks = [
        _struct(
            Box,
            body=FIRST_BLOCK_BODY + slot,
            half=wp.vec3(0.5 * skin.size - 0.2 * skin.bevel),
            reach=BLOCK_REACH * skin.size,
            colour=wp.vec3(light * (0.45 * np.array(skin.body) + 0.2 * np.array(skin.edges))),
        )
        for slot, skin in enumerate(skins)
    ]
    return blocks + [
        _struct(Box, body=LINKS.index(link), centre=wp.vec3(centre), half=wp.vec3(half), reach=reach)
        for link, centre, half, reach in GRIPPER_BOXES
    ]


def _sky(look: Look, bounce: np.ndarray, finishes: list[Any], device: Any) -> Any:
    drawn = look.environment
    hdri, turn = environments.load_hdri(drawn.source, drawn.seed), drawn.rotation / 360
    # Half the bounce's colour is dropped, so that a strongly coloured table doesn't rename the blocks on it.
    around = environments.surroundings(hdri, turn, drawn.strength, (bounce + bounce.mean()) / 2)
    return _struct(
        Sky,
        irradiance=Harmonics(environments.irradiance(around)),
        reflections=_texels(environments.reflections(around, [finish.roughness for finish in finishes]), device),
        backdrop=_texels(hdri.backdrop, device),
        width=hdri.backdrop.shape[1] - 1,
        height=hdri.backdrop.shape[0],
        turn=turn,
        tint=wp.vec3(BACKDROP_RANGE * BACKDROP_GAIN * drawn.strength),
    )


@cache
def _face_texels() -> np.ndarray:
    return pack(faces.face_channels())


def dress(scene: Scene, look: Look, lamps: Lamps) -> Any:
    """The `kernels.draw.Set` of a scene in a drawn look, on the lamps' device."""
    device, light, sensor = lamps.texels.device, shed_on_table(look), look.sensor
    table, table_colour = _table(look.table, scene.table_height, device)
    block_finish = _finish(1, float(np.interp(look.blocks.gloss, (0, 1), BLOCK_ROUGHNESS)))
    paint_finish = _finish(2, PAINT_ROUGHNESS)
    skins = [_skin(block, slot, float(scene.sizes[slot]), look.blocks) for slot, block in enumerate(scene.blocks)]
    balance = 1 / light_colour(sensor.white_balance, -sensor.tint)
    return _struct(
        Set,
        table=table,
        skins=wp.array(skins, dtype=BlockSkin, device=device),
        faces=_texels(_face_texels(), device),
        block_finish=block_finish,
        paints=wp.array([(*albedo, 1.0) for albedo in PAINT_ALBEDO], dtype=wp.vec4, device=device),
        paint_finish=paint_finish,
        boxes=wp.array(_boxes(skins, light), dtype=Box, device=device),
        lamps=lamps.lamps,
        shadow_texels=lamps.texels,
        shadowed=lamps.shadowed,
        sky=_sky(look, light * table_colour, [table.finish, block_finish, paint_finish], device),
        gain=wp.vec3(2**sensor.exposure * balance / (balance @ environments.LUMINANCE)),
    )
