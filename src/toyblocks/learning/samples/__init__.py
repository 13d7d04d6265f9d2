"""Training samples for low-level and high-level policies."""

from typing import Any


def __getattr__(name: str) -> Any:
    """`ChunkDataset` needs torch, which the rest of this package does without."""
    if name != "ChunkDataset":
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    from toyblocks.learning.samples.chunk_dataset import ChunkDataset

    return ChunkDataset
