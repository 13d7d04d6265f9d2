"""HDRIs, table pictures and the cache of derived assets."""

import struct

import numpy as np
import OpenEXR
import pytest
from PIL import Image

from toyblocks.config.reading import read_yaml
from toyblocks.errors import InputError
from toyblocks.render.assets.cache import cached_arrays
from toyblocks.render.assets.pictures import read_texture
from toyblocks.render.assets.sky.hdris import BRIGHTEST, packaged_hdri, read_hdri
from toyblocks.render.look.sources import PACKAGED_HDRIS
from toyblocks.render.settings import RenderSettings

RGBE = np.random.default_rng(0).integers([128, 64, 16, 126], [256, 128, 64, 134], (12, 24, 4), dtype=np.uint8)
TEXELS = (RGBE[..., :3] * 2.0 ** (RGBE[..., 3:] - 136.0)).astype(np.float32)


def radiance_file(packed):
    """Written by hand from the format's definition, flat or in runs."""
    runs = [b"\2\2\0\x18" + b"".join(b"\x18" + plane.tobytes() for plane in row.T) for row in RGBE]
    return b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 12 +X 24\n" + (b"".join(runs) if packed else RGBE.tobytes())


def exr_file(folder, texels=TEXELS, **header):
    OpenEXR.File(header, texels if isinstance(texels, dict) else {"RGB": texels}).write(str(folder / "made.exr"))
    return (folder / "made.exr").read_bytes()


@pytest.mark.parametrize("name", PACKAGED_HDRIS)
def test_the_packaged_hdris_are_there_and_of_high_range(name):
    texels = read_hdri(packaged_hdri(name))
    assert texels.shape == (512, 1024, 3) and texels.max() > 4


@pytest.mark.parametrize("packed", [False, True])
def test_radiance_files_are_read(tmp_path, packed):
    (tmp_path / "sky.HDR").write_bytes(radiance_file(packed))
    np.testing.assert_allclose(read_hdri(tmp_path / "sky.HDR"), TEXELS, rtol=0.04)


#: From linear sRGB to CIE XYZ, as the standard gives it.
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]], dtype=np.float32)
XYZ_PRIMARIES = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1 / 3, 1 / 3)


def test_luminance_and_chroma_give_the_colours(tmp_path):
    luminance = TEXELS @ TO_XYZ[1]
    exr_file(tmp_path, {"Y": luminance, "RY": TEXELS[..., 0] / luminance - 1, "BY": TEXELS[..., 2] / luminance - 1})
    np.testing.assert_allclose(read_hdri(tmp_path / "made.exr"), TEXELS, rtol=0.002)
    exr_file(tmp_path, {"Y": luminance})
    np.testing.assert_array_equal(read_hdri(tmp_path / "made.exr"), np.dstack([luminance] * 3))


def half_chroma_exr(luminance, red_ratio, blue_ratio):
    """A 16x8 picture of one colour, uncompressed, written by hand from the format's definition."""
    half = 1
    sampling = {b"BY": 2, b"RY": 2, b"Y": 1}
    channels = b"".join(name + b"\0" + struct.pack("<4i", half, 0, step, step) for name, step in sampling.items())
    window = struct.pack("<4i", 0, 0, 15, 7)
    attributes = {
        b"channels\0chlist": channels + b"\0",
        b"compression\0compression": b"\0",
        b"dataWindow\0box2i": window,
        b"displayWindow\0box2i": window,
        b"lineOrder\0lineOrder": b"\0",
        b"pixelAspectRatio\0float": struct.pack("<f", 1),
        b"screenWindowCenter\0v2f": struct.pack("<2f", 0, 0),
        b"screenWindowWidth\0float": struct.pack("<f", 1),
    }
    header = b"v/1\x01\x02\0\0\0"
    header += b"".join(key + b"\0" + struct.pack("<i", len(value)) + value for key, value in attributes.items()) + b"\0"
    lines = []
    for row in range(8):
        chroma = [] if row % 2 else [blue_ratio - 1] * 8 + [red_ratio - 1] * 8
        data = np.array(chroma + [luminance] * 16, dtype="<f2").tobytes()
        lines.append(struct.pack("<2i", row, len(data)) + data)
    offsets = len(header) + 8 * len(lines) + np.cumsum([0, *map(len, lines[:-1])])
    return header + offsets.astype("<u8").tobytes() + b"".join(lines)


def test_chroma_at_half_the_resolution_gives_the_colours(tmp_path):
    orange = np.array([0.9, 0.41, 0.2])
    luminance = orange @ TO_XYZ[1]
    (tmp_path / "sky.exr").write_bytes(half_chroma_exr(luminance, orange[0] / luminance, orange[2] / luminance))
    np.testing.assert_allclose(read_hdri(tmp_path / "sky.exr"), np.tile(orange, (8, 16, 1)), atol=0.01)


def test_other_primaries_are_converted(tmp_path):
    exr_file(tmp_path, TEXELS @ TO_XYZ.T, chromaticities=XYZ_PRIMARIES)
    np.testing.assert_allclose(read_hdri(tmp_path / "made.exr"), TEXELS, rtol=0.005)
    red_for_blue = b"PRIMARIES= 0.15 0.06 0.30 0.60 0.64 0.33 0.3127 0.329\nFORMAT"
    (tmp_path / "sky.hdr").write_bytes(radiance_file(True).replace(b"FORMAT", red_for_blue))
    np.testing.assert_allclose(read_hdri(tmp_path / "sky.hdr"), TEXELS[..., ::-1], rtol=0.04)


def test_a_radiance_file_stored_upside_down_is_turned(tmp_path):
    (tmp_path / "sky.hdr").write_bytes(radiance_file(True).replace(b"-Y 12", b"+Y 12"))
    np.testing.assert_allclose(read_hdri(tmp_path / "sky.hdr"), TEXELS[::-1], rtol=0.04)


def test_a_cropped_exr_keeps_its_place_in_the_map(tmp_path):
    def window(*corners):
        return tuple(np.array(corner, dtype=np.int32) for corner in corners)

    exr_file(tmp_path, TEXELS[2:6].copy(), dataWindow=window((0, 2), (23, 5)), displayWindow=window((0, 0), (23, 11)))
    read = read_hdri(tmp_path / "made.exr")
    assert read.shape == TEXELS.shape and (read[2:6] == TEXELS[2:6]).all() and not read[6:].any()


def test_negative_and_infinite_texels_are_made_finite(tmp_path):
    texels = TEXELS.copy()
    texels[0, :4] = np.array([-1, np.nan, -np.inf, np.inf])[:, None]
    exr_file(tmp_path, texels)
    read = read_hdri(tmp_path / "made.exr")
    assert read[0, :4, 0].tolist() == [0, 0, 0, BRIGHTEST] and (read[1:] == TEXELS[1:]).all()


@pytest.mark.parametrize("mode", ["L", "P", "RGBA", "CMYK", "I;16"])
def test_table_pictures_of_any_mode_are_read(tmp_path, mode):
    grey = Image.new("L", (40, 30), 153)
    (Image.new(mode, grey.size, 153 * 257) if mode == "I;16" else grey.convert(mode)).save(tmp_path / "grey.tiff")
    np.testing.assert_allclose(read_texture(tmp_path / "grey.tiff"), 0.3185, atol=0.002)


def plain_jpeg(folder):
    Image.new("RGB", (16, 8), "white").save(folder / "made.jpg")
    return (folder / "made.jpg").read_bytes()


def deep_exr(folder):
    samples = np.empty((4, 8), dtype=object)
    for pixel in np.ndindex(samples.shape):
        samples[pixel] = np.ones(2, dtype=np.float32)
    header = {"type": OpenEXR.deepscanline, "compression": OpenEXR.ZIPS_COMPRESSION}
    return exr_file(folder, dict.fromkeys("RGB", samples), **header)


def light_probe(folder):
    inside = np.hypot(*(np.indices((40, 40)) - 19.5)) < 20
    return exr_file(folder, np.dstack([inside] * 3).astype(np.float32))


#: Each row is one pixel, and then the order to repeat it 299 times.
OLD_RUNS = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 8 +X 300\n" + 8 * bytes([128] * 4 + [1, 1, 1, 43, 1, 1, 1, 1])


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("notes.txt", lambda _: b"", "holds no .hdr"),
        ("a.hdr", lambda _: b"", "a.hdr.*empty"),
        ("a.hdr", lambda _: b"<html>", "not a Radiance"),
        ("a.hdr", lambda _: radiance_file(True)[:-40], "a.hdr can't be used"),
        ("a.hdr", lambda _: radiance_file(False)[:-40], "a.hdr can't be used"),
        ("a.hdr", lambda _: radiance_file(True).replace(b"-Y 12 +X 24", b"-Y 9000 +X 18000"), "scale it down"),
        ("a.hdr", lambda _: OLD_RUNS, "run-length coding"),
        ("a.hdr", lambda _: radiance_file(True).replace(b"rgbe", b"xyze"), "X, Y and Z"),
        ("a.exr", plain_jpeg, "not an OpenEXR"),
        ("a.exr", deep_exr, "deep"),
        ("a.exr", lambda folder: exr_file(folder, envmap=OpenEXR.ENVMAP_CUBE), "cube map"),
        ("a.exr", lambda folder: exr_file(folder, TEXELS[:, :2].copy()), "cube map"),
        ("a.exr", light_probe, "light probe"),
        ("a.exr", lambda folder: exr_file(folder, {"Z": TEXELS[..., 0].copy()}), "no R, G and B channels, only Z"),
        ("a.exr", lambda folder: exr_file(folder)[:-100], "a.exr can't be used"),
        ("a.exr", lambda folder: exr_file(folder, 0 * TEXELS), "no light"),
        ("a.jpg", plain_jpeg, "no gain map"),
        ("a.jpg", lambda _: packaged_hdri("city").read_bytes()[:-900], "a.jpg can't be used"),
    ],
)
def test_a_bad_hdri_is_refused_when_the_settings_are_read(tmp_path, name, content, expected):
    (tmp_path / "skies").mkdir()
    (tmp_path / "skies" / name).write_bytes(content(tmp_path))
    (tmp_path / "render.yaml").write_text("passes: [{name: a, look: {environment: {source: skies}}}]")
    with pytest.raises(InputError, match=expected):
        read_yaml(tmp_path / "render.yaml", RenderSettings)


def test_a_picture_that_goes_bad_is_checked_again(tmp_path, monkeypatch):
    monkeypatch.setenv("TOYBLOCKS_CACHE", str(tmp_path / "cache"))
    good = plain_jpeg(tmp_path)
    (tmp_path / "render.yaml").write_text("passes: [{name: a, look: {table: {material: made.jpg}}}]")
    read_yaml(tmp_path / "render.yaml", RenderSettings)
    (tmp_path / "made.jpg").write_bytes(good[:200])
    with pytest.raises(InputError, match=r"made\.jpg"):
        read_yaml(tmp_path / "render.yaml", RenderSettings)


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda data: data[:300], lambda data: data[:400] + b"!" + data[401:]]
)
def test_the_cache_is_rebuilt_when_damaged_or_stale(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("TOYBLOCKS_CACHE", str(tmp_path))
    source, made = tmp_path / "source", []

    def fetch():
        arrays = cached_arrays("numbers", [source], lambda: made.append(1) or {"numbers": np.arange(500)})
        assert (arrays["numbers"] == np.arange(500)).all()
        return len(made)

    source.write_text("one")
    assert [fetch(), fetch()] == [1, 1]
    (stored,) = tmp_path.rglob("*.npz")
    stored.write_bytes(damage(stored.read_bytes()))
    assert [fetch(), fetch()] == [2, 2]
    source.write_text("two")
    assert fetch() == 3
