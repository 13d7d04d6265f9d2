import torch

from toyblocks.learning.high.finder import Spots, blocks_in


def test_neighbouring_spots_are_two_blocks_only_if_they_point_at_two():
    """In a small picture, a block and the one under it lie in spots that touch."""
    chances = torch.tensor([[[0.6], [0.9], [0.8], [0.5], [0.01]]])
    middles = torch.tensor([[1.0, y] for y in (1, 3, 5, 7, 9)])
    centres = torch.tensor([[[1.0, y] for y in (2.4, 2.5, 5.5, 5.6, 9)]])
    found = blocks_in(Spots(chances.logit(), middles, centres, torch.full((1, 5), 4.0).log(), torch.empty(0)))
    assert found.centres[found.is_block].tolist() == [[1, 2.5], [1, 5.5]]
