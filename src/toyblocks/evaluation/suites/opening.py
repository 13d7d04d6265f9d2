"""Making a `Source` of whatever the user names."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from pydantic import ValidationError

from toyblocks.dataset import layout
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.errors import InputError, suggest
from toyblocks.evaluation.suites.cases import Case, default_seconds
from toyblocks.evaluation.suites.changes import framed
from toyblocks.evaluation.suites.sources import Source
from toyblocks.experiment.loading import load_input
from toyblocks.experiment.schema import Experiment
from toyblocks.render.look.schema import Look, load_look
from toyblocks.robots.panda import FPS
from toyblocks.tasks.problem import Problem

RECORDING_SLACK = 2  # times its demonstration's length that a recorded episode may take at the least


def _in_look(config: dict[str, Any], look: str | None) -> dict[str, Any]:
    """The experiment with one pass in this look in the place of its own, if one is given."""
    if look is None:
        return config
    values = load_look(look).model_dump(mode="json")
    if missing := [name for name in config["render"]["cameras"] if name not in values["cameras"]]:
        raise InputError(f"{look} defines no camera '{missing[0]}'. {suggest(missing[0], values['cameras'])}")
    return config | {"render": config["render"] | {"passes": [{"name": "evaluation", "look": values}]}}


def from_experiment(text: str | Problem, look: str | None = None) -> Source:
    """For an experiment `.yaml`, or with the default settings for a `.pddl` file, a goal sentence or a `Problem`."""
    if isinstance(text, Problem):
        problems, experiment = (text,), Experiment.model_construct(tasks=())
    else:
        loaded = load_input(text)
        problems, experiment = loaded.problems, loaded.experiment  # type: ignore[assignment]
    config = _in_look(experiment.model_dump(mode="json"), look)
    return Source.from_json([problem.to_json() for problem in problems], **config)


def from_dataset(path: Path, look: str | None = None, split: str | None = None) -> Source:
    """For a dataset's episodes, or those of one split, and for new scenes of their problems."""
    dataset = Dataset(path)
    with layout.blaming(path / layout.FACTS):
        facts = pq.read_table(path / layout.FACTS, columns=["problem", "split"], use_threads=False).to_pydict()
    if not (indices := [index for index, name in enumerate(facts["split"]) if split in (None, name)]):
        raise InputError(f"{path} has no '{split}' episodes. {suggest(split or '', sorted(set(facts['split'])))}")
    names = {facts["problem"][index] for index in indices}
    problems = [problem for problem in layout.read_json(path / layout.PROBLEMS) if problem["name"] in names]
    with layout.blaming(path / layout.PROVENANCE):
        try:
            source = Source.from_json(problems, **_in_look(layout.read_json(path / layout.PROVENANCE)["config"], look))
        except ValidationError as error:
            if "look" not in error.errors()[0]["loc"]:
                raise
            raise InputError(
                f"{path} was filmed with HDRIs or pictures that a dataset does not hold. Name the look with --look."
            ) from error

    def recorded(index: int) -> Case:
        episode = dataset.restore(dataset.stored_at(index))
        rollout, scene, goal, size = episode.rollout, episode.scene, episode.goal, source.render.size
        key = (rollout.problem, rollout.episode, episode.render_pass, episode.copy)
        drawn = framed(source.looks[0], key, scene, goal, size) if look else Look.model_validate(episode.look)
        steps = max(round(default_seconds(goal, scene) * FPS), RECORDING_SLACK * len(episode))
        return Case(
            index, "recorded", rollout.problem, key, scene, goal, episode.task, drawn, size, steps, rollout.frames
        )

    return replace(source, recorded=recorded, recordings=indices)


def open_source(source: Source | Problem | Path | str, look: str | None = None) -> Source:
    """A folder is taken for a dataset."""
    if isinstance(source, Source):
        return source
    if isinstance(source, Problem):
        return from_experiment(source, look)
    if not str(source):
        raise InputError("Name a source: an experiment .yaml, a .pddl problem, a goal sentence or a dataset.")
    is_folder = os.path.isdir(source)  # noqa: PTH112 - Path.is_dir raises on a sentence too long for a file name
    return from_dataset(Path(source), look) if is_folder else from_experiment(str(source), look)
