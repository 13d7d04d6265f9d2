import torch

from toyblocks.learning.high.finder import Found
from toyblocks.learning.high.memory import BlockMemory
from toyblocks.learning.high.reader import Reading


def sight(*blocks):
    """Two pictures with the same blocks, each given as its x and its chance. What was read of a block is its x."""
    xs, chances = torch.tensor([blocks, blocks]).unbind(dim=2)
    found = Found(chances > 0, chances, torch.stack([xs, 0 * xs], dim=2), torch.full_like(xs, 6))
    return found, Reading(*3 * [xs[..., None]])


def test_hidden_blocks_are_recalled_but_not_the_one_that_has_moved():
    memory = BlockMemory()
    memory.keep("first", *sight((10, 0.9), (20, 0.9), (30, 0.9), (40, 0.5)), row=0, acted_pixel=torch.tensor([10, 0]))
    found, reading = memory.recall(["first", None], *sight((12, 0.8), (31, 0.3), (41, 0.9)))
    assert sorted(found.centres[0, found.is_block[0], 0].tolist()) == [12, 20, 30, 41]
    assert found.centres[1, found.is_block[1], 0].tolist() == [12, 31, 41]
    assert torch.equal(reading.kinds[..., 0], found.centres[..., 0])
