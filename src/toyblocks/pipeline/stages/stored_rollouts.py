"""The stage that takes rollouts from a dataset, in place of planning and simulating them."""

from toyblocks.dataset.reading.stored import StoredEpisodes, read_stored
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Work
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.storage import write_rollouts


def stored_rollouts(work: Work, *, dataset: str, stored_names: dict[str, str]) -> None:
    """`stored_names` has the name in the `dataset` of each problem that has another one here."""
    for piece in work.pieces:
        stored_name = stored_names.get(piece.problem, piece.problem)
        source = StoredEpisodes(dataset, stored_name, piece.stop, digest="")
        rollouts = read_stored(source, Problem.from_json(work.problem(piece.problem)), piece.episodes)
        write_rollouts(work.out / piece.path(layout.ROLLOUTS), rollouts)
        write_rollouts(work.out / piece.path(layout.FAILURES), [])
