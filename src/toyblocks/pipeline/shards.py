"""The engine's view of a job's pieces."""

from collections.abc import Sequence
from pathlib import Path

from toyblocks.pipeline import layout
from toyblocks.pipeline.layout import Piece
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.generation.shards import Shard


def shards(folder: Path, pieces: Sequence[Piece]) -> list[Shard]:
    """Each piece with its problem and its files in the results `folder`."""
    return [
        Shard(
            Problem.from_json(layout.read_problem(folder, piece.problem)),
            piece.episodes,
            *(folder / piece.path(pattern) for pattern in (layout.PLANS, layout.ROLLOUTS, layout.FAILURES)),
        )
        for piece in pieces
    ]
