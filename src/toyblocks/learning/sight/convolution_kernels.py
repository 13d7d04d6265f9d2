# mypy: disable-error-code="call-arg"
"""A convolution with its ReLU, and their gradients, on one thread of a CPU.

With a row for each window of a picture, all three are products of matrices. Pictures take turns in the same scratch,
which stays in the processor's cache. Channels come last, and the loops follow the rules in `lanes`.
"""

from toyblocks.kernels import wp
from toyblocks.learning.sight.patches import COMPILER_FLAGS
from toyblocks.render.raster.kernels.lanes import Floats, Ints, load, store, store_from

wp.set_module_options({"cpu_compiler_flags": COMPILER_FLAGS})

# A tile of a product fills 12 of AVX2's 16 registers.
TILE_ROWS = 6
TILE_COLUMNS = 16


@wp.struct
class Matrix:
    """Entry (i, j) is `values[rows[i] + columns[j]]`. So entries may share a number, as overlapping windows do."""

    values: Floats
    rows: Ints
    columns: Ints


@wp.struct
class Scratch:
    inside: wp.array2d[float]  # (H, W * C) of a picture that has a border of zeros
    windows: Matrix  # of that picture: a row for each pixel of the output
    sums: Matrix  # the output before the ReLU, or its gradient
    inside_gradient: wp.array2d[float]  # these two are likewise views of the picture's gradient
    window_gradient: Matrix
    weight_gradient: Matrix
    bias_gradients: Floats  # for each pixel of the output


@wp.func
def _transposed(matrix: Matrix) -> Matrix:
    return Matrix(matrix.values, matrix.columns, matrix.rows)


@wp.func_native(f"""
typedef float Line __attribute__((vector_size({TILE_COLUMNS} * sizeof(float)), aligned(sizeof(float))));
const int height = total.rows.shape[0];
const int width = total.columns.shape[0];
const int terms = left.columns.shape[0];

for (int top = 0; top < height; top += {TILE_ROWS}) {{
    // The last tile may hang over the bottom. Its spare rows repeat the last one, and are not stored.
    const float* left_rows[{TILE_ROWS}];
    #pragma unroll
    for (int row = 0; row < {TILE_ROWS}; row++)
        left_rows[row] = left.values.data + left.rows.data[wp::min(top + row, height - 1)];

    for (int column = 0; column < width; column += {TILE_COLUMNS}) {{
        Line sums[{TILE_ROWS}] = {{}};
        const float* right_row = right.data + column;
        for (int term = 0; term < terms; term++, right_row += width) {{
            #pragma unroll
            for (int row = 0; row < {TILE_ROWS}; row++)
                sums[row] += left_rows[row][left.columns.data[term]] * *(const Line*)right_row;
        }}
        float* total_column = total.values.data + total.columns.data[column];
        #pragma unroll
        for (int row = 0; row < {TILE_ROWS}; row++)
            if (top + row < height)
                *(Line*)(total_column + total.rows.data[top + row]) += sums[row];
    }}
}}
""")
def _add_product(total: Matrix, left: Matrix, right: Floats) -> None:
    """`total += left @ right`, in C++, whose vector types keep the sums in registers.

    `right` lies row after row. The columns of `total` lie side by side in groups of TILE_COLUMNS.
    """


@wp.func
def _copy(target: Floats, start: int, source: Floats) -> None:
    index = int(0)
    while index < source.shape[0]:
        store_from(target, start, index, load(source, index))
        index += 1


@wp.func
def _copy_rows(target: wp.array2d[float], source: wp.array2d[float]) -> None:
    for row in range(source.shape[0]):
        _copy(target[row], 0, source[row])


@wp.func
def _clear(values: Floats) -> None:
    index = int(0)
    while index < values.shape[0]:
        store(values, index, 0.0)
        index += 1


@wp.kernel
def convolve(
    pictures_in: wp.array3d[float],
    weights_in: Floats,
    bias_in: Floats,
    scratch: Scratch,
    outputs_out: wp.array2d[float],
) -> None:
    """A picture a thread, as (H, W * C). The weights have a row for each number in a window."""
    picture = wp.tid()
    sums = scratch.sums
    _copy_rows(scratch.inside, pictures_in[picture])
    for pixel in range(sums.rows.shape[0]):
        _copy(sums.values, pixel * bias_in.shape[0], bias_in)
    _add_product(sums, scratch.windows, weights_in)
    outputs = outputs_out[picture]
    index = int(0)
    while index < outputs.shape[0]:
        output = load(sums.values, index)
        store(outputs, index, wp.where(output < 0.0, 0.0, output))
        index += 1


@wp.kernel
def convolve_backward(
    pictures_in: wp.array3d[float],
    transposed_weights_in: Floats,
    outputs_in: wp.array2d[float],
    output_gradients_in: wp.array2d[float],
    scratch: Scratch,
    picture_gradients_out: wp.array3d[float],
) -> None:
    """It adds to the scratch's gradients of the weights and biases. `picture_gradients_out` may be empty."""
    picture = wp.tid()
    sum_gradient = scratch.sums
    outputs = outputs_in[picture]
    output_gradients = output_gradients_in[picture]
    bias_gradients = scratch.bias_gradients
    index = int(0)
    while index < outputs.shape[0]:
        gradient = load(output_gradients, index)
        gradient = wp.where(load(outputs, index) > 0.0, gradient, 0.0)
        store(sum_gradient.values, index, gradient)
        store(bias_gradients, index, load(bias_gradients, index) + gradient)
        index += 1

    _copy_rows(scratch.inside, pictures_in[picture])
    _add_product(scratch.weight_gradient, _transposed(scratch.windows), sum_gradient.values)

    if picture_gradients_out.shape[0] > 0:
        _clear(scratch.window_gradient.values)
        _add_product(scratch.window_gradient, sum_gradient, transposed_weights_in)
        _copy_rows(picture_gradients_out[picture], scratch.inside_gradient)
