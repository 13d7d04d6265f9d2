"""From the blocks as they were seen, the hand and the task's words to a command.

A word such as `red` is tied to the blocks that were read as red, and hands them its part in the sentence. All colours
and glyphs share one embedding, so what is learned of one sentence holds whichever blocks it names.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from toyblocks.learning.high.design import HighDesign
from toyblocks.learning.high.finder import CHANNELS, Found, Spots, convolution, sampled
from toyblocks.learning.high.inputs import CELL, HAND_FEATURES, Inputs, cell_centres, finding_size
from toyblocks.learning.high.reader import STANDING_TRAITS, TRAITS, Reading
from toyblocks.learning.high.words import FIRST_LOOK, PADDING, other_glyph
from toyblocks.learning.sight.precision import fast_numbers

HEAD_WIDTH = 16
TEXT_WIDTH = 48
PHRASE = 7  # words around one that are read with it
MOST_RANKS = 16  # of a name among those of its text
UNSEEN_CHANCE = 0.01  # with which a name is tied to no block, as if to one that has this chance of its look
BLOCK_FEATURES = 9 + TRAITS
TABLE_CHANNELS = 16
IMPOSSIBLE = -1e4  # a logit


@dataclass(frozen=True, eq=False)
class Choice:
    """Logits, but for the offsets. N is the number of blocks in a `Found`."""

    actions: Tensor  # (B, actions) of what to do next
    over: Tensor  # (B, actions) of each one's being over, if it is the one under way
    blocks: Tensor  # (B, N) of the block to act on
    anchors: Tensor  # (B, N + 1) of the block that the target is on or beside, and last of its being by none
    offsets: Tensor  # (B, N, 2) edges from that block's pixel to the target's
    cells: Tensor  # (B, cells) of where a target that is by no block lies


def _transformer(width: int, depth: int) -> nn.TransformerEncoder:
    heads = width // HEAD_WIDTH if width % HEAD_WIDTH == 0 else 1
    layer = nn.TransformerEncoderLayer(width, heads, 2 * width, dropout=0, batch_first=True, norm_first=True)
    return nn.TransformerEncoder(layer, depth, nn.LayerNorm(width), enable_nested_tensor=False)


class TextEncoder(nn.Module):
    def __init__(self, design: HighDesign) -> None:
        super().__init__()
        self._first_word = FIRST_LOOK + len(design.looks)
        self._other_glyph = other_glyph(design)
        self.words = nn.Embedding(self._other_glyph + 1, TEXT_WIDTH)
        self.names_before = nn.Embedding(MOST_RANKS, TEXT_WIDTH)
        self.names_after = nn.Embedding(MOST_RANKS, TEXT_WIDTH)
        self.phrases = nn.Conv1d(TEXT_WIDTH, TEXT_WIDTH, PHRASE, padding="same")
        self.sentence = _transformer(TEXT_WIDTH, depth=1)

    def is_name(self, words: Tensor) -> Tensor:
        return ((words >= FIRST_LOOK) & (words < self._first_word)) | (words == self._other_glyph)

    def forward(self, words: Tensor) -> Tensor:
        """(B, T, TEXT_WIDTH), zero for padding."""
        is_word = (words != PADDING)[..., None]
        is_name = self.is_name(words)
        vectors = self.words(words.masked_fill(is_name, FIRST_LOOK)) * is_word
        vectors = vectors + functional.gelu(self.phrases(vectors.mT).mT)
        before = is_name.cumsum(dim=1)
        after = before[:, -1:] - before
        vectors = vectors + self.names_before(before.clamp(max=MOST_RANKS - 1))
        vectors = vectors + self.names_after(after.clamp(max=MOST_RANKS - 1))
        return self.sentence(vectors, src_key_padding_mask=words == PADDING) * is_word


class TableHead(nn.Module):
    """Where on the open table a block should go, given where the others are."""

    def __init__(self, design: HighDesign) -> None:
        super().__init__()
        self._cells = torch.from_numpy(cell_centres(design)).float()
        self.start = nn.Conv2d(CHANNELS + 4, TABLE_CHANNELS, kernel_size=1)
        self.wish = nn.Linear(design.width, TABLE_CHANNELS)
        self.layers = nn.Sequential(
            convolution(TABLE_CHANNELS, TABLE_CHANNELS, dilation=2),
            nn.Conv2d(TABLE_CHANNELS, 1, kernel_size=3, padding=2, dilation=2),
        )

    def forward(self, inputs: Inputs, spots: Spots, found: Found, acted: Tensor, summary: Tensor) -> Tensor:
        """(B, cells) logits. `acted` (B, N) is each block's chance of being the one to move."""
        cells = self._cells.to(acted.device)
        distances = torch.cdist(found.centres, cells.flatten(0, 1)[None]) / (CELL + found.edges[..., None])
        nearness = torch.exp(-distances.square()) * found.is_block[..., None]
        others = ((1 - acted[..., None]) * nearness).sum(dim=1)
        own = (acted[..., None] / (1 + distances)).sum(dim=1)
        blocks = torch.stack([others, own], dim=1).unflatten(2, cells.shape[:2])
        maps = torch.cat([spots.features.detach(), inputs.places, blocks], dim=1)
        with fast_numbers(maps.device):
            start = self.start(maps.contiguous(memory_format=torch.channels_last)) + self.wish(summary)[..., None, None]
            return self.layers(start.relu()).flatten(1).float()


class Chooser(nn.Module):
    def __init__(self, design: HighDesign) -> None:
        super().__init__()
        width = design.width
        self._size = finding_size(design)
        self.text = TextEncoder(design)
        self.block_start = nn.Linear(BLOCK_FEATURES + 2 * TEXT_WIDTH, width)
        self.hand_start = nn.Linear(HAND_FEATURES + TEXT_WIDTH, width)
        self.layers = _transformer(width, design.depth)
        self.hand_end = nn.Linear(width, 2 * len(design.actions) + 1)
        self.block_end = nn.Linear(width, 4)
        self.table = TableHead(design)

    def _parts(self, words: Tensor, text: Tensor, found: Found, reading: Reading) -> Tensor:
        """(B, N, 2 * TEXT_WIDTH) what the text says of each block: as the likeliest of a look, and as one of it."""
        glyphs = (reading.kinds[..., -1:] + reading.glyphs[..., :-1]).exp()
        any_glyph = glyphs.sum(dim=2, keepdim=True) / max(glyphs.shape[2], 1)
        looks = torch.cat([reading.kinds[..., :-1].exp(), glyphs, any_glyph], dim=2) * found.is_block[..., None]
        is_name = self.text.is_name(words)
        named = (words - FIRST_LOOK).clamp(0, looks.shape[2] - 1)
        chances = looks.take_along_dim(named[:, None], dim=2) * is_name[:, None]
        shares = chances / (chances.sum(dim=1, keepdim=True) + UNSEEN_CHANCE)
        return torch.cat([shares @ text, chances @ text], dim=2)

    def _block_features(self, inputs: Inputs, found: Found, reading: Reading) -> Tensor:
        places = sampled(inputs.places, found.centres[:, :, None], self._size)[..., 0].mT
        from_hand = (found.centres - inputs.hand_pixel[:, None]) / found.edges[..., None]
        at_hand = torch.exp(-from_hand.square().sum(dim=2, keepdim=True))
        has_glyph = reading.kinds[..., -1:].exp()
        is_turned_away = has_glyph * reading.glyphs[..., -1:].exp()
        looks = torch.cat([found.chances[..., None], has_glyph, is_turned_away], dim=2)
        standing = reading.traits[..., :STANDING_TRAITS].sigmoid()
        axes = reading.traits[..., STANDING_TRAITS:]
        is_held = at_hand * inputs.hand[:, None, -1:]
        return torch.cat([places, from_hand.asinh(), at_hand, is_held, looks, standing, axes], dim=2)

    def forward(self, inputs: Inputs, spots: Spots, found: Found, reading: Reading) -> Choice:
        text = self.text(inputs.words)
        blocks = torch.cat(
            [self._block_features(inputs, found, reading), self._parts(inputs.words, text, found, reading)], dim=2
        )
        gist = text.sum(dim=1) / (inputs.words != PADDING).sum(dim=1, keepdim=True)
        hand = self.hand_start(torch.cat([inputs.hand, gist], dim=1))[:, None]
        tokens = torch.cat([hand, self.block_start(blocks) + hand], dim=1)
        tokens = self.layers(tokens, src_key_padding_mask=functional.pad(~found.is_block, (1, 0)))

        of_hand = self.hand_end(tokens[:, 0])
        actions, over = of_hand[:, :-1].chunk(2, dim=1)
        of_blocks = self.block_end(tokens[:, 1:])
        acted, anchors = of_blocks[..., :2].masked_fill(~found.is_block[..., None], IMPOSSIBLE).unbind(dim=2)
        return Choice(
            actions=actions,
            over=over,
            blocks=acted,
            anchors=torch.cat([anchors, of_hand[:, -1:]], dim=1),
            offsets=of_blocks[..., 2:],
            cells=self.table(inputs, spots, found, acted.detach().softmax(dim=1), tokens[:, 0]),
        )
