"""A drawn look made into what the kernels read: the table's texture, the blocks' skins, paints, boxes and the sky."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.keys import keyed_rng
from toyblocks.render.assets import clusters, faces, geometry, paints
from toyblocks.render.assets.materials import MATERIALS, TEXTURE_SIZE, Material, linear_colour
from toyblocks.render.assets.meshes import robot_meshes
from toyblocks.render.assets.pictures import read_texture
from toyblocks.render.assets.sky import lighting
from toyblocks.render.look.schema import BlockFinish, Look, TableLook
from toyblocks.render.raster.arrays import filled, struct, zeros
from toyblocks.render.raster.kernels import mipmaps
from toyblocks.render.raster.kernels.draw import Scenery
from toyblocks.render.raster.kernels.lanes import LANES
from toyblocks.render.raster.kernels.shading.boxes import OUTLINE
from toyblocks.render.raster.kernels.shading.light import BACKDROP_RANGE, REFLECTION_SIZE, Harmonics, Sky
from toyblocks.render.raster.kernels.shading.surfaces import FACES_IN_WORD, BlockSkin, Finish, TableTop
from toyblocks.render.raster.kernels.shading.textures import pack
from toyblocks.render.raster.kernels.triangles import body_bits
from toyblocks.render.raster.lamps import Lamps, light_colour, shed_on_table
from toyblocks.render.raster.occluders import Occluders, block_boxes, wall_boxes
from toyblocks.render.raster.schedules import Schedule
from toyblocks.storage.digests import file_stamp
from toyblocks.world.scene import Scene

#: Display colours under white light, far enough apart to keep their names under any draw of the default look.
BLOCK_COLOURS = {
    "red": (205, 30, 32), "green": (36, 158, 58), "blue": (30, 78, 205), "yellow": (240, 214, 30),
    "orange": (240, 124, 20), "purple": (122, 48, 176), "pink": (244, 138, 204), "cyan": (40, 200, 214),
    "brown": (112, 68, 36), "white": (238, 238, 238), "grey": (126, 126, 128), "black": (26, 26, 28),
}  # fmt: skip
SHADES = (0.85, 1.03)  # the range of factors on a block's colour
MARK_SHADE = 0.5  # a factor on it for the marks
BLACK_MARKS = 0.06  # added to it instead, as nothing is darker than black
#: A region's rim has the blocks' colour. So that they show on it, its floor is paler, or darker if the colour is light.
LIGHT_LUMINANCE = 0.3
FLOOR_WHITES = (0.05, 0.22)  # the white added to a paler floor, from a luminance of 0 up to that
FLOOR_SHADE = 0.45  # the factor on a darker one

#: Glyph blocks are pale with dark print and edges, as no colour block is.
INKS = ((140, 24, 28), (22, 48, 128), (16, 88, 48), (34, 32, 36), (84, 34, 110), (12, 82, 100))
PAINTED = (240, 230, 208)
BARE_WOOD = (226, 192, 140)
MARKS = (128, 112, 96)
#: The shares of the ink's and the body's colours in the edges.
EDGE_INK = 0.8
EDGE_BODY = 0.04
GRAIN_CONTRAST = 0.4  # on bare wood

STAND_ALBEDO = (0.05, 0.052, 0.058)
PLATE_ALBEDO = (0.26, 0.27, 0.29)

#: Roughnesses. A pair is at no gloss, and at full gloss.
PICTURE_ROUGHNESS = (0.8, 0.16)
BLOCK_ROUGHNESS = (0.7, 0.2)
PAINT_ROUGHNESS = 0.3
REGION_ROUGHNESS = 0.8
DIELECTRIC = 0.04  # what paint and varnish reflect head on
VARNISH_ROUGHNESS = 0.45  # a smoother table reflects more, by this factor on the difference:
VARNISH_GAIN = 2

BACKDROP_GAIN = 1.5  # the lamps light the scene but not the HDRI, which would look dim behind it
MEAN_STEP = 8  # texels between those from which a table's mean colour is taken
KEPT_PICTURES = 8


def _texels(texels: np.ndarray, device: Any) -> Any:
    return wp.array(texels.ravel(), dtype=int, device=device, copy=not device.is_cpu)


class _Finishes:
    """Makes finishes, and notes the roughness of the reflection map that each needs."""

    def __init__(self) -> None:
        self.roughnesses: list[float] = []

    def add(self, roughness: float, reflectance: Any = DIELECTRIC) -> Any:
        first_row = len(self.roughnesses) * REFLECTION_SIZE
        self.roughnesses.append(roughness)
        return struct(Finish, roughness=roughness, reflectance=wp.vec3(reflectance), first_row=first_row)


@lru_cache(maxsize=KEPT_PICTURES)
def _picture(path: Path, version: str) -> Material:
    return Material(np.ascontiguousarray(read_texture(path).transpose(2, 0, 1)), PICTURE_ROUGHNESS)


def _is_picture(table: TableLook) -> bool:
    return Path(table.material).is_absolute()


def _material(table: TableLook) -> Material:
    if _is_picture(table):
        return _picture(Path(table.material), file_stamp(Path(table.material)))
    return MATERIALS[table.material](keyed_rng("table", table.seed))


def _mipmaps(albedo: np.ndarray, gain: float, device: Any) -> Any:
    """Texels as `TableTop.texels`."""
    host = wp.get_device("cpu")
    planes = wp.array(np.ascontiguousarray(albedo, dtype=np.float32).ravel(), dtype=float, device=host, copy=False)
    texels = zeros(mipmaps.ROWS * mipmaps.WIDTH, int, host)
    wp.launch(mipmaps.make_mipmaps, 1, [planes, gain, zeros(TEXTURE_SIZE**2, float, host), texels], device=host)
    return texels.to(device)


def _table(scene: Scene, table: TableLook, finishes: _Finishes, device: Any) -> tuple[Any, np.ndarray]:
    """The table's top, and its mean colour."""
    material = _material(table)
    mean = table.brightness * material.albedo[:, ::MEAN_STEP, ::MEAN_STEP].mean(axis=(1, 2), dtype=float)
    roughness = float(np.interp(table.gloss, (0, 1), material.roughness))
    varnish = DIELECTRIC * (1 + VARNISH_GAIN * max(VARNISH_ROUGHNESS - roughness, 0))
    lower, upper = geometry.table_corners(scene)
    turn = np.radians(table.rotation)
    top = struct(
        TableTop,
        texels=_mipmaps(material.albedo, table.brightness * (1 - material.metallic), device),
        to_texture=wp.vec2(np.cos(turn) / table.scale, np.sin(turn) / table.scale),
        mirrored=int(_is_picture(table)),
        centre=wp.vec3((lower + upper) / 2),
        half=wp.vec3((upper - lower) / 2),
        finish=finishes.add(roughness, varnish + material.metallic * mean),
    )
    return top, mean


def _colour_block(colour: str, finish: BlockFinish) -> dict[str, np.ndarray]:
    body = linear_colour(BLOCK_COLOURS[colour]) * keyed_rng("shade", finish.seed, colour).uniform(*SHADES)
    marks = body + BLACK_MARKS if colour == "black" else MARK_SHADE * body
    return {"body": body, "edges": body, "marks": marks, "ink": marks}


def _glyph_block(slot: int, finish: BlockFinish) -> dict[str, np.ndarray]:
    """The ink goes by slot, not by glyph: it must not give away a glyph that faces the other way."""
    ink = linear_colour(INKS[keyed_rng("ink", finish.seed, slot).integers(len(INKS))])
    painted = linear_colour(PAINTED)
    body = painted + finish.wood * (linear_colour(BARE_WOOD) - painted)
    return {"body": body, "edges": EDGE_INK * ink + EDGE_BODY * body, "marks": linear_colour(MARKS), "ink": ink}


def _skin(scene: Scene, slot: int, finish: BlockFinish) -> Any:
    block = scene.blocks[slot]
    size = float(scene.sizes[slot])
    colours = _colour_block(block.colour, finish) if block.colour else _glyph_block(slot, finish)
    has_grain = finish.marks and not block.colour
    codes = np.reshape(faces.face_codes(block, scene.glyph_faces, finish.marks), (-1, FACES_IN_WORD))
    words = (codes << faces.CODE_BITS * np.arange(FACES_IN_WORD)).sum(axis=1)
    return struct(
        BlockSkin,
        size=size,
        bevel=finish.bevel * size,
        grain=GRAIN_CONTRAST * finish.wood if has_grain else 0.0,
        prints=wp.vec2i(*words.tolist()),
        **{part: wp.vec3(colour) for part, colour in colours.items()},
    )


def _floor_colour(rim: np.ndarray) -> np.ndarray:
    luminance = rim @ lighting.LUMINANCE
    if luminance > LIGHT_LUMINANCE:
        return FLOOR_SHADE * rim
    return rim + np.interp(luminance, (0, LIGHT_LUMINANCE), FLOOR_WHITES)


def _paints(scene: Scene) -> np.ndarray:
    """(P, 3) the albedo of each paint."""
    robot = paints.albedo_of(robot_meshes(scene.robot)[0].palette)
    albedos = np.vstack([np.zeros((clusters.FIRST_ROBOT_PAINT, 3)), robot])
    albedos[clusters.STAND_PAINT] = STAND_ALBEDO
    albedos[clusters.PLATE_PAINT] = PLATE_ALBEDO
    for index, region in enumerate(scene.regions):
        rim = linear_colour(BLOCK_COLOURS[region.colour])
        albedos[clusters.FIRST_RIM_PAINT + index] = rim
        albedos[clusters.FIRST_FLOOR_PAINT + index] = _floor_colour(rim)
    return albedos


def _sky(look: Look, bounce: np.ndarray, finishes: _Finishes, device: Any) -> Any:
    drawn = look.environment
    hdri = lighting.load_hdri(drawn.source, drawn.seed)
    turn = drawn.rotation / 360
    # Half the bounce's colour is dropped, so that a strongly coloured table doesn't rename the blocks on it.
    around = lighting.surroundings(hdri, turn, drawn.strength, (bounce + bounce.mean()) / 2)
    return struct(
        Sky,
        irradiance=Harmonics(lighting.irradiance(around)),
        reflections=_texels(lighting.reflections(around, finishes.roughnesses), device),
        backdrop=_texels(hdri.backdrop, device),
        width=hdri.backdrop.shape[1] - 1,
        height=hdri.backdrop.shape[0],
        turn=turn,
        tint=wp.vec3(BACKDROP_RANGE * BACKDROP_GAIN * drawn.strength),
    )


@cache
def _face_texels() -> np.ndarray:
    return pack(faces.face_channels())


def dress(scene: Scene, look: Look, lamps: Lamps, schedule: Schedule) -> tuple[Any, Occluders]:
    """The `kernels.draw.Scenery` of a scene in a drawn look, and what gives its `outlines`."""
    device = schedule.device
    finishes = _Finishes()
    table, table_colour = _table(scene, look.table, finishes, device)
    block_finish = finishes.add(float(np.interp(look.blocks.gloss, (0, 1), BLOCK_ROUGHNESS)))
    paint_finish = finishes.add(PAINT_ROUGHNESS)
    region_finish = finishes.add(REGION_ROUGHNESS) if scene.regions else paint_finish

    light = shed_on_table(look)
    skins = [_skin(scene, slot, look.blocks) for slot in range(len(scene.blocks))]
    albedos = _paints(scene)
    casters = [*block_boxes(skins, light), *wall_boxes(scene, light * albedos[clusters.FIRST_RIM_PAINT :])]
    occluders = Occluders(scene, casters)
    balance = 1 / light_colour(look.sensor.white_balance, -look.sensor.tint)
    scenery = struct(
        Scenery,
        table=table,
        skins=wp.array(skins, dtype=BlockSkin, device=device),
        faces=_texels(_face_texels(), device),
        block_finish=block_finish,
        paints=filled(np.column_stack([np.sqrt(albedos), np.ones(len(albedos))]), wp.vec4, device),
        paint_finish=paint_finish,
        region_finish=region_finish,
        boxes=occluders.on(device),
        outlines=zeros(schedule.frames * occluders.runs * OUTLINE * LANES, float, device),
        casters=occluders.casters,
        robot_bits=int(np.bitwise_or.reduce(body_bits(np.array(clusters.link_bodies(scene))))),
        lamps=lamps.lamps,
        shadow_texels=lamps.texels,
        shadowed=lamps.shadowed,
        sky=_sky(look, light * table_colour, finishes, device),
        gain=wp.vec3(2**look.sensor.exposure * balance / (balance @ lighting.LUMINANCE)),
    )
    return scenery, occluders
