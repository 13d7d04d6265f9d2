"""Small squares in space, as a camera sees them.

A patch has a fixed size in metres, so a block fills the same part of it wherever it is and whatever the lens. The
calibration does the geometry, and a network need not learn it. One kernel reads the bytes that a patch needs, which
takes half the time of torch's way through whole pictures of floats.
"""

from typing import Any

import torch
from torch import Tensor

from toyblocks.kernels import wp
from toyblocks.learning.sight.views import Views

# Left to itself, the compiler calls a function for each pixel that is read or written.
_INLINING = "-mllvm=-inline-threshold=200000 -mllvm=-inline-cold-callsite-threshold=200000"
wp.set_module_options({"cpu_compiler_flags": f"-march=native -ffp-contract=fast {_INLINING}"})

NEAREST = 0.02  # m before the lens, inside which nothing is seen
WHITE = 255.0
FLAT = 0.04  # of full scale: the contrast below which a patch's noise is not stretched any further
TONES = 4  # numbers that tell what was taken out of a patch: its mean colour, and its contrast

_Distortion: Any = wp.types.vector(5, wp.float32)
_UNSEEN = wp.vec2(-2.0, -2.0)  # outside a picture that spans -1 to 1


@wp.func
def _place_in_picture(point: wp.vec3, lens: wp.vec4, distortion: _Distortion) -> wp.vec2:
    """For a point in the camera's frame, as `render.lenses.points_to_pixels`."""
    if point[2] < NEAREST:
        return _UNSEEN
    x = point[0] / point[2]
    y = point[1] / point[2]
    k1, k2, p1, p2, k3 = distortion[0], distortion[1], distortion[2], distortion[3], distortion[4]
    squared = x * x + y * y
    # Far from its axis the polynomial folds back, and would show what is outside the picture.
    if 1.0 + squared * (3.0 * k1 + squared * (5.0 * k2 + squared * 7.0 * k3)) <= 0.0:
        return _UNSEEN
    radial = 1.0 + squared * (k1 + squared * (k2 + squared * k3))
    across = x * radial + 2.0 * p1 * x * y + p2 * (squared + 2.0 * x * x)
    down = y * radial + 2.0 * p2 * x * y + p1 * (squared + 2.0 * y * y)
    return wp.vec2(lens[0] * across + lens[2], lens[1] * down + lens[3])


@wp.func
def _colour_at(picture: wp.array2d[wp.vec3ub], place: wp.vec2) -> wp.vec3:
    """Bilinear, from 0 to 255; black outside."""
    is_inside = wp.abs(place[0]) < 1.0 and wp.abs(place[1]) < 1.0  # false for NaN too
    if not is_inside:
        return wp.vec3()
    last_row = picture.shape[0] - 1
    last_column = picture.shape[1] - 1
    x = wp.max(0.5 * ((place[0] + 1.0) * float(picture.shape[1]) - 1.0), 0.0)
    y = wp.max(0.5 * ((place[1] + 1.0) * float(picture.shape[0]) - 1.0), 0.0)
    left = int(x)
    top = int(y)
    right = wp.min(left + 1, last_column)
    bottom = wp.min(top + 1, last_row)
    upper = wp.lerp(wp.vec3(picture[top, left]), wp.vec3(picture[top, right]), x - float(left))
    lower = wp.lerp(wp.vec3(picture[bottom, left]), wp.vec3(picture[bottom, right]), x - float(left))
    return wp.lerp(upper, lower, y - float(top))


@wp.kernel
def _sample(
    pictures_in: wp.array3d[wp.vec3ub],
    samples_in: wp.array[wp.int64],
    lenses_in: wp.array[wp.vec4],
    distortions_in: wp.array[_Distortion],
    colours_in: wp.array[wp.mat33],
    centres_in: wp.array2d[wp.vec3],
    axes_in: wp.array2d[wp.vec3],
    patches_out: wp.array4d[wp.vec3],
    tones_out: wp.array2d[wp.vec4],
) -> None:
    """A patch a thread. Centres and axes are in the camera's frame."""
    spot, index = wp.tid()
    picture = pictures_in[int(samples_in[spot])]
    lens = lenses_in[spot]
    distortion = distortions_in[spot]
    mixing = colours_in[spot] / WHITE
    patch = patches_out[spot, index]
    side = patch.shape[0]
    right = axes_in[spot, 0] * (2.0 / float(side))
    down = axes_in[spot, 1] * (2.0 / float(side))
    first = centres_in[spot, index] - (right + down) * (0.5 * float(side - 1))

    mean = wp.vec3()
    for row in range(side):
        for column in range(side):
            point = first + float(column) * right + float(row) * down
            colour = mixing @ _colour_at(picture, _place_in_picture(point, lens, distortion))
            patch[row, column] = colour
            mean += colour
    mean /= float(side * side)

    spread = wp.vec3()
    for row in range(side):
        for column in range(side):
            spread += wp.abs(patch[row, column] - mean)
    contrast = FLAT + (spread[0] + spread[1] + spread[2]) / float(3 * side * side)
    stretch = 1.0 / contrast
    for row in range(side):
        for column in range(side):
            patch[row, column] = (patch[row, column] - mean) * stretch
    centred = 4.0 * (mean - wp.vec3(0.5))
    tones_out[spot, index] = wp.vec4(centred[0], centred[1], centred[2], wp.log(contrast / FLAT))


def facing_axes(views: Views, camera: int) -> Tensor:
    """(S, 2, 3) right and down in a patch that faces the camera."""
    rotation = views.rotations[:, camera]
    return torch.stack([rotation[..., 0] * views.mirror[:, None], rotation[..., 1]], dim=1)


def patches_of(views: Views, camera: int, centres: Tensor, axes: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """Patches (S, N, side, side, 3) with their mean colour and contrast taken out, and those as tones (S, N, TONES).

    They lie around `centres` (S, N, 3), and `axes` (S, 2, 3) lead from there to their right and lower borders.
    """
    rotation = views.rotations[:, camera]
    patches = centres.new_empty(*centres.shape[:2], side, side, 3)
    tones = centres.new_empty(*centres.shape[:2], TONES)
    arguments = [
        (views.pictures[:, camera], wp.vec3ub),
        (views.samples, wp.int64),
        (views.lenses[:, camera], wp.vec4),
        (views.distortions[:, camera], _Distortion),
        (views.colours, wp.mat33),
        ((centres - views.origins[:, camera, None]) @ rotation, wp.vec3),
        (axes @ rotation, wp.vec3),
        (patches, wp.vec3),
        (tones, wp.vec4),
    ]
    arrays = [wp.from_torch(tensor, dtype, return_ctype=True) for tensor, dtype in arguments]
    stream = wp.stream_from_torch(centres.device) if centres.is_cuda else None
    wp.launch(_sample, tuple(centres.shape[:2]), arrays, device=str(centres.device), stream=stream)
    return patches, tones
