"""Our convolution's kernels, against torch's own."""

import pytest
import torch
from torch.nn import functional

from toyblocks.learning.sight.convolutions import PatchConvolution


@pytest.mark.parametrize(
    ("inputs", "outputs", "side", "stride", "size"),
    [(3, 16, 4, 2, (24, 24)), (16, 32, 4, 2, (8, 8)), (32, 32, 3, 1, (6, 6)), (16, 16, 4, 2, (5, 11))],
)
def test_outputs_and_gradients_are_those_of_torch(inputs, outputs, side, stride, size):
    torch.manual_seed(0)
    layer = PatchConvolution(inputs, outputs, side, stride)
    # Two batches are under way at once, as they must not meet in the scratch.
    batches = [torch.randn(count, inputs, *size, requires_grad=inputs > 3) for count in (5, 2)]
    ours = [layer.by_kernels(pictures) for pictures in batches]
    for pictures, found in zip(batches, ours, strict=True):
        wanted = functional.conv2d(pictures, layer.weight, layer.bias, stride, padding=1).relu()
        torch.testing.assert_close(found, wanted)
        variables = [one for one in (pictures, layer.weight, layer.bias) if one.requires_grad]
        gradient = torch.randn_like(wanted)
        gradients = [torch.autograd.grad(output, variables, gradient) for output in (found, wanted)]
        torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-5)


def test_weights_that_are_no_numbers_show_in_the_output():
    layer = PatchConvolution(3, 16, 4, 2)
    torch.nn.init.constant_(layer.weight, torch.nan)
    assert layer.by_kernels(torch.ones(1, 3, 8, 8)).isnan().all()


def test_channels_that_fill_no_tile_are_convolved_too():
    layer = PatchConvolution(5, 7, 3)
    pictures = torch.randn(2, 5, 4, 4, requires_grad=True)
    wanted = functional.conv2d(pictures, layer.weight, layer.bias, padding=1).relu()
    torch.testing.assert_close(layer(pictures), wanted)
