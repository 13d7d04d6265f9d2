"""The stage that films rollouts."""

from typing import Any

from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Work
from toyblocks.render.settings import Film
from toyblocks.render.stage import render_shard


def renders(work: Work, *, film: dict[str, Any], copy_index: int, seed: int, device: str) -> None:
    """Film each shard in one copy of one pass. On a CPU, each core that can be borrowed films an episode of its own."""
    settings = Film.model_validate(film)
    borrow = work.borrow_core if device == "cpu" else None
    for piece in work.pieces:
        rollouts = work.folder / piece.path(layout.ROLLOUTS)
        out = work.out / piece.path(layout.RENDERS, render_pass=settings.name, copy_index=copy_index)
        render_shard(rollouts, out, settings, seed=seed, copy=copy_index, device=device, borrow=borrow)
