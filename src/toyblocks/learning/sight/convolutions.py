"""Convolutions over small patches, which torch trains at under half the speed that AVX2 allows."""

import threading
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from toyblocks.kernels import wp
from toyblocks.learning.sight.convolution_kernels import TILE_COLUMNS, Matrix, Scratch, convolve, convolve_backward

BORDER = 1  # pixels of zeros around a picture


def _array(values: Tensor) -> Any:
    return wp.from_torch(values, requires_grad=False, return_ctype=True)


def _offsets(shape: tuple[int, ...], strides: tuple[int, ...]) -> wp.array:
    """Where each element of such a tensor lies, in order."""
    indices = np.indices(shape).reshape(len(shape), -1)
    return wp.array(np.dot(strides, indices), dtype=wp.int32, device="cpu")


def _matrix(values: Tensor, view: Tensor, row_axes: int) -> Any:
    """A `view` of contiguous `values`. Its first `row_axes` axes count the rows, and the others the columns."""
    matrix = Matrix()
    matrix.values = wp.from_torch(values.view(-1))
    matrix.rows = _offsets(view.shape[:row_axes], view.stride()[:row_axes])
    matrix.columns = _offsets(view.shape[row_axes:], view.stride()[row_axes:])
    return matrix


def _by_last_axis(values: Tensor) -> Any:
    """Contiguous `values` as a matrix whose columns are their last axis."""
    return _matrix(values, values, row_axes=values.ndim - 1)


def _inside(padded: Tensor) -> wp.array:
    return wp.from_torch(padded[BORDER:-BORDER, BORDER:-BORDER].flatten(1))


class _Buffers:
    """The kernels' scratch for pictures of one shape, and those of its parts in which they leave results."""

    def __init__(self, picture_shape: torch.Size, weight_shape: torch.Size, stride: int) -> None:
        wp.init()  # which `from_torch` does not do
        height, width, channels = picture_shape
        side, _, _, outputs = weight_shape
        padded = torch.zeros(height + 2 * BORDER, width + 2 * BORDER, channels, dtype=torch.float32)
        padded_gradient = torch.zeros_like(padded)
        windows = padded.unfold(0, side, stride).unfold(1, side, stride).movedim(2, -1)
        self.output_shape = (*windows.shape[:2], outputs)
        self.weight_gradient = padded.new_zeros(weight_shape)
        self.bias_gradients = padded.new_zeros(self.output_shape)

        self.scratch = scratch = Scratch()
        scratch.inside = _inside(padded)
        scratch.windows = _matrix(padded, windows, row_axes=2)
        scratch.sums = _by_last_axis(padded.new_zeros(self.output_shape))
        scratch.inside_gradient = _inside(padded_gradient)
        scratch.window_gradient = _matrix(padded_gradient, windows, row_axes=2)
        scratch.weight_gradient = _by_last_axis(self.weight_gradient)
        scratch.bias_gradients = wp.from_torch(self.bias_gradients.view(-1))


@cache
def _buffers(picture_shape: torch.Size, weight_shape: torch.Size, stride: int, thread: int) -> _Buffers:
    """Setting one up takes as long as using it, so each `thread` keeps its own."""
    return _Buffers(picture_shape, weight_shape, stride)


class _Convolution(torch.autograd.Function):
    """For contiguous float32 pictures (B, H, W, C) and weights (side, side, C, outputs)."""

    @staticmethod
    def forward(context: Any, pictures: Tensor, weights: Tensor, bias: Tensor, stride: int) -> Tensor:
        context.buffers = buffers = _buffers(pictures.shape[1:], weights.shape, stride, threading.get_ident())
        outputs = pictures.new_empty(len(pictures), *buffers.output_shape)
        inputs = [_array(pictures.flatten(2)), _array(weights.flatten()), _array(bias), buffers.scratch]
        wp.launch(convolve, len(pictures), inputs, [_array(outputs.flatten(1))], device="cpu")
        context.save_for_backward(pictures, weights, outputs)
        return outputs

    @staticmethod
    def backward(context: Any, output_gradients: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        pictures, weights, outputs = context.saved_tensors
        wants_pictures = context.needs_input_grad[0]
        buffers = context.buffers
        buffers.weight_gradient.zero_()
        buffers.bias_gradients.zero_()
        output_gradients = output_gradients.contiguous()
        transposed_weights = weights.movedim(-1, 0).contiguous()
        picture_gradients = torch.empty_like(pictures if wants_pictures else pictures[:0])
        arguments = [
            _array(pictures.flatten(2)),
            _array(transposed_weights.flatten()),
            _array(outputs.flatten(1)),
            _array(output_gradients.flatten(1)),
            buffers.scratch,
            _array(picture_gradients.flatten(2)),
        ]
        wp.launch(convolve_backward, len(pictures), arguments, device="cpu")
        bias_gradient = buffers.bias_gradients.sum(dim=(0, 1))
        return picture_gradients if wants_pictures else None, buffers.weight_gradient.clone(), bias_gradient, None


def _are_kernels_faster(pictures: Tensor) -> bool:
    is_on_one_core = pictures.is_cpu and torch.get_num_threads() == 1
    is_float32 = pictures.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return is_on_one_core and is_float32 and torch.backends.cpu.get_cpu_capability() == "AVX2"


class PatchConvolution(nn.Conv2d):
    """A square convolution and then a ReLU. Only training uses our kernels, so a policy acts through torch's."""

    def __init__(self, inputs: int, outputs: int, side: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, side, stride, padding=BORDER)

    def _fills_tiles(self, pictures: Tensor) -> bool:
        """Whether the channels that the kernels write come in whole tiles, which they take on trust."""
        written = (self.out_channels, self.in_channels) if pictures.requires_grad else (self.out_channels,)
        return all(channels % TILE_COLUMNS == 0 for channels in written)

    def by_kernels(self, pictures: Tensor) -> Tensor:
        channels_last = pictures.permute(0, 2, 3, 1).contiguous()
        weights = self.weight.permute(2, 3, 1, 0).contiguous()
        return _Convolution.apply(channels_last, weights, self.bias, self.stride[0]).permute(0, 3, 1, 2)

    def forward(self, pictures: Tensor) -> Tensor:
        if torch.is_grad_enabled() and _are_kernels_faster(pictures) and self._fills_tiles(pictures):
            return self.by_kernels(pictures)
        return super().forward(pictures).relu_()
