"""Making a `Benchmark` of whatever the user names."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from toyblocks.dataset import layout
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.errors import InputError, suggest
from toyblocks.evaluation.suites.benchmark import Benchmark
from toyblocks.evaluation.suites.cases import Case, default_steps
from toyblocks.evaluation.suites.changes import framed
from toyblocks.experiment.evaluation import RECORDED
from toyblocks.experiment.loading import load_input
from toyblocks.experiment.schema import Experiment
from toyblocks.render.look.schema import Look, load_look
from toyblocks.tasks.problem import Problem

RECORDING_SLACK = 2  # times its demonstration's length that a recorded episode may take at the least


def _in_look(config: dict[str, Any], look: str | None) -> dict[str, Any]:
    """The experiment with one pass in this look in the place of its own, if one is given."""
    if look is None:
        return config
    values = load_look(look).model_dump(mode="json")
    for camera in config["render"]["cameras"]:
        if camera not in values["cameras"]:
            raise InputError(f"{look} defines no camera '{camera}'. {suggest(camera, values['cameras'])}")
    render = config["render"] | {"passes": [{"name": "evaluation", "look": values}]}
    return config | {"render": render}


def from_experiment(text: str | Problem, look: str | None = None) -> Benchmark:
    """For an experiment `.yaml`, or with the default settings for a `.pddl` file, a goal sentence or a `Problem`."""
    if isinstance(text, Problem):
        problems = [text]
        config = Experiment.model_construct(tasks=()).model_dump(mode="json")
        config |= {"robot": text.robot.name, "fps": text.fps, "glyph_faces": text.glyph_faces}
    else:
        loaded = load_input(text)
        problems = list(loaded.problems)
        config = loaded.experiment.model_dump(mode="json")
    return Benchmark.from_json([problem.to_json() for problem in problems], **_in_look(config, look))


def _recorded_case(dataset: Dataset, benchmark: Benchmark, in_own_look: bool, index: int) -> Case:
    episode = dataset.restore(dataset.stored_at(index))
    rollout = episode.rollout
    key = (rollout.problem, rollout.episode, episode.render_pass, episode.copy)
    if in_own_look:
        look = Look.model_validate(episode.look)
    else:
        look = framed(benchmark.looks[0], key, episode.scene, episode.goal, benchmark.render.size)
    return Case(
        index=index,
        suite=RECORDED,
        problem=rollout.problem,
        key=key,
        scene=episode.scene,
        goal=episode.goal,
        task=episode.task,
        look=look,
        size=benchmark.render.size,
        filmed=benchmark.cameras,
        points_camera=benchmark.points_camera,
        steps=max(default_steps(episode.goal, episode.scene), RECORDING_SLACK * len(episode)),
        recording=rollout.frames,
    )


def _benchmark_of(path: Path, problem_names: set[str], look: str | None) -> Benchmark:
    """Of the experiment that made the dataset."""
    with layout.blaming(path / layout.PROBLEMS):
        problems = [problem for problem in layout.read_json(path / layout.PROBLEMS) if problem["name"] in problem_names]
    if missing := problem_names - {problem["name"] for problem in problems}:
        raise InputError(f"{path / layout.PROBLEMS} is damaged: it lacks the problem '{min(missing)}'.")
    with layout.blaming(path / layout.PROVENANCE):
        config = layout.read_json(path / layout.PROVENANCE)["config"]
        try:
            return Benchmark.from_json(problems, **_in_look(config, look))
        except ValidationError as error:
            if "look" not in error.errors()[0]["loc"]:
                raise
            raise InputError(
                f"{path} was filmed with HDRIs or pictures that a dataset does not hold. Name the look with --look."
            ) from error


def from_dataset(path: Path, look: str | None = None, split: str | None = None) -> Benchmark:
    """For a dataset's episodes, or those of one split, and for new scenes of their problems."""
    dataset = Dataset(path)
    dataset.load_plugins()
    facts = list(dataset.facts(["problem", "split"]))
    indices = [index for index, row in enumerate(facts) if split in (None, row["split"])]
    if not indices:
        hint = suggest(split or "", sorted({row["split"] for row in facts}))
        raise InputError(f"{path} has no '{split}' episodes. {hint}")
    benchmark = _benchmark_of(path, {facts[index]["problem"] for index in indices}, look)
    # Points stay in the camera that the dataset's labels use, which in format 1 may be one that was not filmed.
    benchmark = replace(benchmark, points_camera=dataset.points_camera, recorded_indices=indices)
    return replace(benchmark, recorded_case=partial(_recorded_case, dataset, benchmark, look is None))


def load_benchmark(source: Benchmark | Problem | Path | str, look: str | None = None) -> Benchmark:
    """A folder is taken for a dataset."""
    if isinstance(source, Benchmark):
        return source
    if isinstance(source, Problem):
        return from_experiment(source, look)
    if not str(source):
        raise InputError("Name a source: an experiment .yaml, a .pddl problem, a goal sentence or a dataset.")
    is_folder = os.path.isdir(source)  # noqa: PTH112 - Path.is_dir raises on a sentence too long for a file name
    return from_dataset(Path(source), look) if is_folder else from_experiment(str(source), look)
