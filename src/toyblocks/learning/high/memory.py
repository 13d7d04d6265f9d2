"""An arm that has picked up a block often hides the one that it should go on. So the others are remembered."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from toyblocks.learning.high.finder import SAME_BLOCK, Found
from toyblocks.learning.high.reader import Reading

#: What is known of one picture's N blocks: the fields of `Found` and of `Reading`, each (N, ...).
type _Blocks = dict[str, Tensor]


def _of_picture(found: Found, reading: Reading, row: int) -> _Blocks:
    return {name: values[row, found.is_block[row]] for name, values in (vars(found) | vars(reading)).items()}


def _only(blocks: _Blocks, is_kept: Tensor) -> _Blocks:
    return {name: values[is_kept] for name, values in blocks.items()}


def _merged(seen: _Blocks, remembered: _Blocks) -> _Blocks:
    """Of a block that is in both, the clearer sight."""
    is_same = torch.cdist(seen["centres"], remembered["centres"]) < SAME_BLOCK * remembered["edges"]
    was_clearer = seen["chances"][:, None] < remembered["chances"]
    seen = _only(seen, ~(is_same & was_clearer).any(dim=1))
    remembered = _only(remembered, ~(is_same & ~was_clearer).any(dim=0))
    return {name: torch.cat([seen[name], remembered[name]]) for name in seen}


class BlockMemory:
    """For each episode, the blocks that a fixed camera showed before the last grasp."""

    def __init__(self) -> None:
        self._blocks: dict[str, _Blocks] = {}

    def keep(self, episode: str, found: Found, reading: Reading, row: int, acted_pixel: Tensor) -> None:
        """All of picture `row` but the block at `acted_pixel` (2,), which is about to move."""
        blocks = _of_picture(found, reading, row)
        self._blocks[episode] = _only(blocks, (blocks["centres"] != acted_pixel).any(dim=1))

    def recall(self, episodes: Sequence[str | None], found: Found, reading: Reading) -> tuple[Found, Reading]:
        """With what is remembered added to each picture for which an episode is named."""
        pictures = []
        for row, episode in enumerate(episodes):
            blocks = _of_picture(found, reading, row)
            pictures.append(_merged(blocks, self._blocks[episode]) if episode in self._blocks else blocks)

        def padded(name: str) -> Tensor:
            filling = 1 if name == "edges" else 0
            return pad_sequence([blocks[name] for blocks in pictures], batch_first=True, padding_value=filling)

        return Found(*map(padded, vars(found))), Reading(*map(padded, vars(reading)))
