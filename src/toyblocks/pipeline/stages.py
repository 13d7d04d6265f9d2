"""What each job does. All take the results folder and the job's pieces, then the settings that graph.py gives them.

Each stage imports what it uses itself. That keeps jobs quick to start, and it is how code.py tells which edits to
the library rerun which stage.
"""

import json
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from toyblocks.pipeline import layout
from toyblocks.pipeline.layout import Piece
from toyblocks.storage.files import replace_folder

type Json = dict[str, Any]
type Takes = list[tuple[str, int]]  # each pass and copy

#: In the merged folder: the names of the problems that it holds.
MERGED_PROBLEMS = "problems.json"


@contextmanager
def _building(folder: Path, output: str) -> Iterator[Path]:
    """An empty folder that becomes `output` only if the block succeeds."""
    scratch = folder / layout.SCRATCH / uuid.uuid4().hex
    scratch.mkdir(parents=True)
    try:
        yield scratch
        replace_folder(scratch, folder / output)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def problems(folder: Path, pieces: Sequence[Piece], *, problems: list[Json]) -> None:
    """Write each problem for the later stages, and as PDDL."""
    from toyblocks.tasks.pddl.problems import to_pddl
    from toyblocks.tasks.problem import Problem

    with _building(folder, layout.PROBLEMS) as out:
        for values in problems:
            (out / f"{values['name']}.json").write_text(json.dumps(values) + "\n")
            (out / f"{values['name']}.pddl").write_text(to_pddl(Problem.from_json(values)), encoding="utf-8")


def plans(folder: Path, pieces: Sequence[Piece], *, seed: int, physics: Json, backend: Json) -> None:
    """Draw the start scenes, and plan each."""
    from toyblocks.config.backends import Backends
    from toyblocks.pipeline.shards import shards
    from toyblocks.tasks.physics import PhysicsSettings
    from toyblocks.vecgen.generation.shards import plan_shards

    plan_shards(shards(folder, pieces), PhysicsSettings(**physics), seed, Backends(**backend))


def rollouts(
    folder: Path, pieces: Sequence[Piece], *, seed: int, physics: Json, backend: Json, execution: Json
) -> None:
    """Carry out the plans in the simulator."""
    from toyblocks.config.backends import Backends
    from toyblocks.pipeline.shards import shards
    from toyblocks.tasks.physics import PhysicsSettings
    from toyblocks.vecgen.generation.shards import roll_out_shards
    from toyblocks.vecgen.settings import ExecutionSettings

    settings = PhysicsSettings(**physics), ExecutionSettings(**execution)
    roll_out_shards(shards(folder, pieces), *settings, seed, Backends(**backend))


def renders(
    folder: Path,
    pieces: Sequence[Piece],
    *,
    film: Json,
    seed: int,
    device: str,
    render_pass: str,
    copy_index: int,
    borrow: Callable[[], Any] | None = None,
) -> None:
    """Film one shard. On a CPU, each core that it can `borrow` films an episode of its own."""
    from toyblocks.render.settings import Film
    from toyblocks.render.stage import render_shard

    (piece,) = pieces
    with _building(folder, piece.path(layout.RENDERS, render_pass=render_pass, copy_index=copy_index)) as out:
        source, borrow = folder / piece.path(layout.ROLLOUTS), borrow if device == "cpu" else None
        render_shard(source, out, Film.model_validate(film), seed=seed, copy=copy_index, device=device, borrow=borrow)


def merged(
    folder: Path,
    pieces: Sequence[Piece],
    *,
    takes: Takes,
    settings: Json,
    seed: int,
    size: tuple[int, int],
    hopeless_problems: str,
) -> str | None:
    """Join the shards, unless a problem fell short of its episodes and may not be left out."""
    from toyblocks.dataset.settings import DatasetSettings
    from toyblocks.dataset.writing.merge import merge
    from toyblocks.dataset.writing.sources import ShardFiles
    from toyblocks.errors import ToyBlocksError
    from toyblocks.pipeline.outcome import describe_hopeless, find_hopeless, write_outcome

    hopeless = find_hopeless(folder, pieces)
    kept = [piece for piece in pieces if piece.problem not in hopeless]
    if hopeless and (hopeless_problems == "stop" or not kept):
        write_outcome(folder, pieces, takes, folder.resolve().name, dataset=None)
        advice = "To merge the other problems, put `hopeless_problems: skip` in the experiment file. " if kept else ""
        details = (folder / layout.SUMMARY).absolute()
        raise ToyBlocksError(f"{describe_hopeless(hopeless)}\n{advice}The details are in {details}.")

    def files(piece: Piece) -> ShardFiles:
        films = {(name, copy): piece.path(layout.RENDERS, render_pass=name, copy_index=copy) for name, copy in takes}
        return ShardFiles(folder / piece.path(layout.ROLLOUTS), {take: folder / path for take, path in films.items()})

    with _building(folder, layout.MERGED) as out:
        merge(list(map(files, kept)), out, DatasetSettings(**settings), seed=seed, size=(size[0], size[1]))
        (out / MERGED_PROBLEMS).write_text(json.dumps(list(dict.fromkeys(piece.problem for piece in kept))))
    return f"{describe_hopeless(hopeless)}\nThe dataset is made without them." if hopeless else None


def annotated(folder: Path, pieces: Sequence[Piece], *, name: str, config: Json) -> None:
    """Add the labels, the provenance and the card."""
    from toyblocks.dataset.settings import DatasetSettings
    from toyblocks.dataset.writing.annotate import annotate
    from toyblocks.dataset.writing.provenance import Provenance
    from toyblocks.tasks.problem import Problem

    names = json.loads((folder / layout.MERGED / MERGED_PROBLEMS).read_bytes())
    problems = [Problem.from_json(layout.read_problem(folder, problem)) for problem in names]
    looks = {entry["name"]: entry["look"] for entry in config["render"]["passes"]}
    provenance = Provenance(name, config, problems, looks)
    with _building(folder, layout.ANNOTATED) as out:
        annotate(folder / layout.MERGED, out, DatasetSettings(**config["dataset"]), provenance)


def summary(folder: Path, pieces: Sequence[Piece], *, name: str, takes: Takes) -> None:
    """Write summary.json and report.html."""
    from toyblocks.pipeline.outcome import write_outcome

    write_outcome(folder, pieces, takes, name, dataset=folder / layout.ANNOTATED)


def trials(
    folder: Path, pieces: Sequence[Piece], *, policy: str, spec: str, suite: str, source: Json, run: Json, pace: Json
) -> None:
    """Play one shard of a suite. `policy` names the results, and `spec` says what it is."""
    from toyblocks.evaluation.suites.sources import Source
    from toyblocks.pipeline.evaluating import play_shard

    (piece,) = pieces
    with _building(folder, piece.path(layout.TRIALS, policy=policy, suite=suite)) as out:
        play_shard(out, piece, spec, suite, Source.from_json(**source), run | pace)


def evaluation(folder: Path, pieces: Sequence[Piece], *, policy: str, spec: str, source: Json, run: Json) -> None:
    """Measure and film one policy's trials."""
    from toyblocks.evaluation.policies.loading import with_its_oracle
    from toyblocks.evaluation.results.folder import write_results
    from toyblocks.evaluation.suites.sources import Source
    from toyblocks.experiment.evaluation import RunSettings
    from toyblocks.pipeline.evaluating import records

    with _building(folder, layout.EVALUATION.format(policy=policy)) as out:
        paths = records(folder, pieces, policy, run["suites"])
        settings = with_its_oracle(spec, RunSettings(**run))
        write_results(out, paths, Source.from_json(**source), settings, spec, title=policy)


def comparison(folder: Path, pieces: Sequence[Piece], *, policies: list[str]) -> None:
    """Show the policies side by side."""
    from toyblocks.evaluation.results.report import write_report

    write_report([folder / layout.EVALUATION.format(policy=name) for name in policies], folder / layout.COMPARISON)
