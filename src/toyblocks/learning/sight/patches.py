"""Small squares in space, as a camera sees them.

A patch has a fixed size in metres, so a block fills the same part of it wherever it is and whatever the lens. The
calibration does the geometry, and a network need not learn it. One kernel reads the bytes that a patch needs, which
is several times as fast as torch's way through whole pictures of floats.
"""

from typing import Any

import torch
from torch import Tensor

from toyblocks.kernels import wp
from toyblocks.learning.sight.views import Views
from toyblocks.render.raster.kernels.lanes import Floats, add_weighted, load_from, store_from

# Left to itself, the compiler calls a function for each pixel that is read or written.
_INLINING = "-mllvm=-inline-threshold=200000 -mllvm=-inline-cold-callsite-threshold=200000"
_VECTORIZING = "-DONE_THREAD -mllvm=-force-vector-width=8 -mllvm=-force-vector-interleave=1"
# Not the renderer's, which assume that there is no NaN.
COMPILER_FLAGS = f"-march=native -ffp-contract=fast {_INLINING} {_VECTORIZING}"
wp.set_module_options({"cpu_compiler_flags": COMPILER_FLAGS})

NEAREST = 0.02  # m before the lens, inside which nothing is seen
WHITE = 255.0
COLOURS = 3
FLAT = 0.04  # of full scale: the contrast below which a patch's noise is not stretched any further
TONES = 4  # numbers that tell what was taken out of a patch: its mean colour, and its contrast

_Distortion: Any = wp.types.vector(5, wp.float32)
_UNSEEN = -2.0  # outside a picture that spans -1 to 1
_OUTSIDE = -1.0  # in place of a pixel's number


@wp.func
def _place_in_picture(point: wp.vec3, lens: wp.vec4, distortion: _Distortion) -> tuple[float, float]:
    """For a point in the camera's frame, as `render.lenses.points_to_pixels`."""
    x = point[0] / point[2]
    y = point[1] / point[2]
    k1, k2, p1, p2, k3 = distortion[0], distortion[1], distortion[2], distortion[3], distortion[4]
    squared = x * x + y * y
    # Far from its axis the polynomial folds back, and would show what is outside the picture.
    is_folded = 1.0 + squared * (3.0 * k1 + squared * (5.0 * k2 + squared * 7.0 * k3)) <= 0.0
    radial = 1.0 + squared * (k1 + squared * (k2 + squared * k3))
    across = x * radial + 2.0 * p1 * x * y + p2 * (squared + 2.0 * x * x)
    down = y * radial + 2.0 * p2 * x * y + p1 * (squared + 2.0 * y * y)
    is_unseen = point[2] < NEAREST or is_folded
    return wp.where(is_unseen, _UNSEEN, lens[0] * across + lens[2]), lens[1] * down + lens[3]


@wp.func
def _load_pixel(patch: Floats, pixel: int) -> wp.vec3:
    start = COLOURS * pixel
    return wp.vec3(load_from(patch, start, 0), load_from(patch, start, 1), load_from(patch, start, 2))


@wp.func
def _store_pixel(patch: Floats, pixel: int, values: wp.vec3) -> None:
    start = COLOURS * pixel
    store_from(patch, start, 0, values[0])
    store_from(patch, start, 1, values[1])
    store_from(patch, start, 2, values[2])


@wp.func
def _lookup_at(across: float, down: float, width: int, height: int) -> wp.vec3:
    """Of the four pixels around a place: the first one's number, the share of the right two, and of the lower two."""
    is_inside = wp.abs(across) < 1.0 and wp.abs(down) < 1.0  # false for NaN too
    x = wp.clamp(0.5 * ((across + 1.0) * float(width) - 1.0), 0.0, float(width - 1))
    y = wp.clamp(0.5 * ((down + 1.0) * float(height) - 1.0), 0.0, float(height - 1))
    left = wp.min(int(x), width - 2)
    top = wp.min(int(y), height - 2)
    return wp.vec3(wp.where(is_inside, float(top * width + left), _OUTSIDE), x - float(left), y - float(top))


@wp.func_native("""
const unsigned char* bytes = (const unsigned char*)(picture.data + pixel);
#ifdef ONE_THREAD
typedef float Four __attribute__((ext_vector_type(4)));
unsigned char __attribute__((vector_size(4))) first, last;
memcpy(&first, bytes, 4);
memcpy(&last, bytes + 2, 4);
Four left = __builtin_convertvector(first, Four);
Four right = __builtin_convertvector(last, Four).yzww;
Four between = left + right_share * (right - left);
wp::vec4 result;
memcpy(&result, &between, 16);
return result;
#else
wp::vec4 left(bytes[0], bytes[1], bytes[2], 0.0f);
wp::vec4 right(bytes[3], bytes[4], bytes[5], 0.0f);
return wp::lerp(left, right, right_share);
#endif
""")
def _between_neighbours(picture: wp.array2d[wp.vec3ub], pixel: int, right_share: float) -> wp.vec4:
    """The colour between a pixel and the next, and a spare number. A CPU works on all four at once."""


@wp.func
def _colour_at(picture: wp.array2d[wp.vec3ub], lookup: wp.vec3) -> wp.vec4:
    """Bilinear, from 0 to 255; black outside."""
    if lookup[0] == _OUTSIDE:
        return wp.vec4()
    first = int(lookup[0])
    upper = _between_neighbours(picture, first, lookup[1])
    lower = _between_neighbours(picture, first + picture.shape[1], lookup[1])
    colour = add_weighted(wp.vec4(), 1.0 - lookup[2], upper)
    return add_weighted(colour, lookup[2], lower)


@wp.func
def _normalize(patch: Floats, count: int, mean: wp.vec3) -> float:
    """Take the `mean` and the contrast out of the patch's `count` pixels. Returns the contrast."""
    spread = wp.vec3()
    pixel = int(0)
    while pixel < count:
        spread += wp.abs(_load_pixel(patch, pixel) - mean)
        pixel += 1
    contrast = FLAT + (spread[0] + spread[1] + spread[2]) / float(COLOURS * count)
    stretch = 1.0 / contrast
    pixel = int(0)
    while pixel < count:
        _store_pixel(patch, pixel, (_load_pixel(patch, pixel) - mean) * stretch)
        pixel += 1
    return contrast


@wp.kernel
def _sample(
    pictures_in: wp.array3d[wp.vec3ub],
    samples_in: wp.array[wp.int64],
    lenses_in: wp.array[wp.vec4],
    distortions_in: wp.array[_Distortion],
    colours_in: wp.array[wp.mat33],
    centres_in: wp.array2d[wp.vec3],
    axes_in: wp.array2d[wp.vec3],
    side: int,
    patches_out: wp.array3d[float],
    tones_out: wp.array2d[wp.vec4],
) -> None:
    """A patch a thread. Centres and axes are in the camera's frame. The loops follow the rules in `lanes`."""
    spot, index = wp.tid()
    picture = pictures_in[int(samples_in[spot])]
    lens = lenses_in[spot]
    distortion = distortions_in[spot]
    patch = patches_out[spot, index]
    count = side * side
    per_side = 1.0 / float(side)
    right = axes_in[spot, 0] * (2.0 * per_side)
    down = axes_in[spot, 1] * (2.0 * per_side)
    first = centres_in[spot, index] - (right + down) * (0.5 * float(side - 1))

    # Projecting has a loop of its own, which can be vectorized. The patch holds its results meanwhile.
    pixel = int(0)
    while pixel < count:
        row = int((float(pixel) + 0.5) * per_side)
        column = pixel - row * side
        x, y = _place_in_picture(first + float(column) * right + float(row) * down, lens, distortion)
        _store_pixel(patch, pixel, _lookup_at(x, y, picture.shape[1], picture.shape[0]))
        pixel += 1

    mixing = colours_in[spot] / WHITE
    of_red = wp.vec4(mixing[0, 0], mixing[1, 0], mixing[2, 0], 0.0)
    of_green = wp.vec4(mixing[0, 1], mixing[1, 1], mixing[2, 1], 0.0)
    of_blue = wp.vec4(mixing[0, 2], mixing[1, 2], mixing[2, 2], 0.0)
    total = wp.vec4()
    pixel = int(0)
    while pixel < count:
        seen = _colour_at(picture, _load_pixel(patch, pixel))
        mixed = add_weighted(wp.vec4(), seen[0], of_red)
        mixed = add_weighted(mixed, seen[1], of_green)
        mixed = add_weighted(mixed, seen[2], of_blue)
        _store_pixel(patch, pixel, wp.vec3(mixed[0], mixed[1], mixed[2]))
        total = add_weighted(total, 1.0, mixed)
        pixel += 1

    mean = wp.vec3(total[0], total[1], total[2]) / float(count)
    contrast = _normalize(patch, count, mean)
    centred = 4.0 * (mean - wp.vec3(0.5))
    tones_out[spot, index] = wp.vec4(centred[0], centred[1], centred[2], wp.log(contrast / FLAT))


def facing_axes(views: Views, camera: int) -> Tensor:
    """(S, 2, 3) right and down in a patch that faces the camera."""
    rotation = views.rotations[:, camera]
    return torch.stack([rotation[..., 0] * views.mirror[:, None], rotation[..., 1]], dim=1)


def _array(tensor: Tensor, dtype: Any) -> Any:
    return wp.from_torch(tensor, dtype, return_ctype=True)


def patches_of(views: Views, camera: int, centres: Tensor, axes: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """Patches (S, N, side, side, 3) with their mean colour and contrast taken out, and those as tones (S, N, TONES).

    They lie around `centres` (S, N, 3), and `axes` (S, 2, 3) lead from there to their right and lower borders.
    """
    rotation = views.rotations[:, camera]
    local_centres = (centres - views.origins[:, camera, None]) @ rotation
    local_axes = axes @ rotation
    pictures = views.pictures.contiguous()
    patches = centres.new_empty(*centres.shape[:2], side, side, COLOURS)
    tones = centres.new_empty(*centres.shape[:2], TONES)
    arguments = [
        _array(pictures[:, camera], wp.vec3ub),
        _array(views.samples, wp.int64),
        _array(views.lenses[:, camera], wp.vec4),
        _array(views.distortions[:, camera], _Distortion),
        _array(views.colours, wp.mat33),
        _array(local_centres, wp.vec3),
        _array(local_axes, wp.vec3),
        side,
        _array(patches.flatten(2), wp.float32),
        _array(tones, wp.vec4),
    ]
    stream = wp.stream_from_torch(centres.device) if centres.is_cuda else None
    wp.launch(_sample, tuple(centres.shape[:2]), arguments, device=str(centres.device), stream=stream)
    return patches, tones
