"""How far each part of the high level is from its labels. Every loss is a mean for one picture."""

import torch
from torch import Tensor
from torch.nn import functional

from toyblocks.learning.high.chooser import Choice
from toyblocks.learning.high.finder import SAME_BLOCK, SPOT, Found, Spots
from toyblocks.learning.high.inputs import CELL
from toyblocks.learning.high.labels import NONE, Labels
from toyblocks.learning.high.reader import STANDING_TRAITS, Reading

PEAK_SPREAD = 0.6 * SPOT  # pixels: the standard deviation of the chance that is taught around a block's centre
OFFSET_WEIGHT = 4.0  # of each edge by which a target is off: a third of one decides whether a block is put on another
AXES_WEIGHT = 0.2  # as a small picture seldom tells how a block is turned
FAR = 1e4  # pixels


def _distances(pixels: Tensor, labels: Labels) -> Tensor:
    """(B, N, K) from `pixels` (B or 1, N, 2) to each true block."""
    return torch.cdist(pixels, labels.centres.masked_fill(~labels.in_picture[..., None], -FAR))


def _surprise(logits: Tensor, indices: Tensor) -> Tensor:
    """Summed over the `indices` (...) that are not NONE, for `logits` (..., classes)."""
    return functional.cross_entropy(logits.flatten(0, -2), indices.flatten(), ignore_index=NONE, reduction="sum")


def finder_loss(spots: Spots, labels: Labels) -> Tensor:
    distances, slots = _distances(spots.middles[None], labels).min(dim=2)
    peaks = torch.exp(-0.5 * (distances / PEAK_SPREAD).square())
    logits = spots.logits.flatten(1)
    # A focal loss: the thousands of spots that are plainly empty count for little.
    surprises = functional.binary_cross_entropy_with_logits(logits, peaks, reduction="none")
    presence = (surprises * (logits.sigmoid() - peaks).abs()).sum()
    centres = labels.centres.take_along_dim(slots[..., None], dim=1)
    misses = (spots.centres - centres).abs().sum(dim=2) / SPOT
    size_errors = (spots.log_edges - labels.edges.log().gather(1, slots)).abs()
    return (presence + (peaks * (misses + size_errors)).sum()) / len(logits)


def matches(found: Found, labels: Labels) -> Tensor:
    """(B, N) the slot of each block that was found, or NONE. No slot has two."""
    distances = (_distances(found.centres, labels) / labels.edges[:, None]).masked_fill(~found.is_block[..., None], FAR)
    nearest, slots = distances.min(dim=2)
    is_best = distances.argmin(dim=1).gather(1, slots) == torch.arange(slots.shape[1], device=slots.device)
    return slots.masked_fill((nearest > SAME_BLOCK) | ~is_best, NONE)


def of_matches(indices: Tensor, slots: Tensor) -> Tensor:
    """(B, N) the `indices` (B, K) of the matched `slots` (B, N)."""
    return indices.gather(1, slots.clamp(min=0)).masked_fill(slots == NONE, NONE)


def reader_loss(reading: Reading, labels: Labels, slots: Tensor) -> Tensor:
    kinds = _surprise(reading.kinds, of_matches(labels.kinds, slots))
    glyphs = _surprise(reading.glyphs, of_matches(labels.glyphs, slots))
    is_matched = slots != NONE
    read = reading.traits[is_matched]
    true = labels.traits.take_along_dim(slots.clamp(min=0)[..., None], dim=1)[is_matched]
    standing = functional.binary_cross_entropy_with_logits(
        read[:, :STANDING_TRAITS], true[:, :STANDING_TRAITS], reduction="sum"
    )
    axes = (read - true)[:, STANDING_TRAITS:].square().sum()
    return (kinds + glyphs + standing + AXES_WEIGHT * axes) / len(slots)


def _found_as(wanted: Tensor, slots: Tensor) -> Tensor:
    """(B,) which of the blocks that were found is in the slot `wanted` (B,), or NONE."""
    is_it = (slots == wanted[:, None]) & (slots != NONE)
    return is_it.int().argmax(dim=1).masked_fill(~is_it.any(dim=1), NONE)


def _cells(pixels: Tensor, size: tuple[int, int]) -> Tensor:
    """(B,) the cell of each of `pixels` (B, 2), or NONE outside the picture."""
    is_inside = ((pixels >= 0) & (pixels < pixels.new_tensor(size))).all(dim=1)
    column, row = (pixels // CELL).long().unbind(dim=1)
    return (row * (size[0] // CELL) + column).masked_fill(~is_inside, NONE)


def chooser_loss(choice: Choice, found: Found, labels: Labels, slots: Tensor, size: tuple[int, int]) -> Tensor:
    """A point at a block that was not found teaches nothing."""
    is_known = labels.over != NONE
    loss = functional.binary_cross_entropy_with_logits(choice.over[is_known], labels.over[is_known], reduction="sum")
    loss = loss + _surprise(choice.actions, labels.actions)
    loss = loss + _surprise(choice.blocks, _found_as(labels.slots, slots))

    by_no_block = labels.anchors == NONE
    anchors = _found_as(labels.anchors, slots)
    loss = loss + _surprise(choice.anchors, anchors.masked_fill(by_no_block, slots.shape[1]))
    loss = loss + _surprise(choice.cells, _cells(labels.targets, size).masked_fill(~by_no_block, NONE))
    true_offsets = (labels.targets[:, None] - found.centres) / found.edges[..., None]
    is_anchor = anchors[:, None] == torch.arange(slots.shape[1], device=slots.device)
    loss = loss + OFFSET_WEIGHT * (choice.offsets - true_offsets)[is_anchor].abs().sum()
    return loss / len(slots)
