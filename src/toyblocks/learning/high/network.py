"""The whole high level: it finds the blocks, reads each, and chooses among them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from toyblocks.learning.high.chooser import Chooser
from toyblocks.learning.high.design import HighDesign
from toyblocks.learning.high.finder import Finder, Found, Spots, blocks_in
from toyblocks.learning.high.inputs import Inputs, cell_centres, finding_size
from toyblocks.learning.high.reader import Reader, Reading
from toyblocks.skills.registry import skill_of


@dataclass(frozen=True, eq=False)
class Commands:
    actions: Tensor  # (B,) indices into the design's
    over: Tensor  # (B, actions) the chance that each is over, if it is the one under way
    positions: Tensor  # (B, 2) pixels
    targets: Tensor  # (B, 2) pixels
    edges: Tensor  # (B,) pixels, of the block to act on


class HighNetwork(nn.Module):
    def __init__(self, design: HighDesign) -> None:
        super().__init__()
        self._cells = torch.from_numpy(cell_centres(design)).float().flatten(0, 1)
        self._puts_down = [bool(skill and skill.starts_holding) for skill in map(skill_of, design.actions)]
        self.finder = Finder(finding_size(design))
        self.reader = Reader(design)
        self.chooser = Chooser(design)

    @property
    def device(self) -> torch.device:
        return self.finder.end.weight.device

    def see(self, inputs: Inputs) -> tuple[Spots, Found, Reading]:
        spots = self.finder(inputs.pictures)
        found = blocks_in(spots)
        return spots, found, self.reader(inputs.pictures, found)

    def command(self, inputs: Inputs, spots: Spots, found: Found, reading: Reading) -> Commands:
        """The likeliest."""
        choice = self.chooser(inputs, spots, found, reading)
        rows = torch.arange(len(found.centres), device=self.device)
        actions = choice.actions.argmax(dim=1)
        blocks = choice.blocks.argmax(dim=1)
        # Between a pick and a place, the target must not be the lift's while the action is the next one's.
        puts_down = torch.tensor(self._puts_down, device=self.device)[actions]
        is_carried = puts_down[:, None] & (blocks[:, None] == torch.arange(choice.anchors.shape[1], device=self.device))
        anchors = choice.anchors.masked_fill(is_carried, -torch.inf).argmax(dim=1)
        by_blocks = found.centres + found.edges[..., None] * choice.offsets
        on_table = self._cells.to(self.device)[choice.cells.argmax(dim=1)]
        targets = torch.cat([by_blocks, on_table[:, None]], dim=1)[rows, anchors]
        return Commands(
            actions=actions,
            over=choice.over.sigmoid(),
            positions=found.centres[rows, blocks],
            targets=targets,
            edges=found.edges[rows, blocks],
        )
