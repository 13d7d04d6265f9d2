"""All the steps of a study: policies trained on an experiment's dataset, their tests, and the tables."""

import math
from pathlib import Path
from typing import Any

from toyblocks.errors import InputError
from toyblocks.experiment.loading import Loaded, expand_tasks
from toyblocks.learning.studies.settings import Study
from toyblocks.pipeline.graph.code import OwnCode, library_version
from toyblocks.pipeline.graph.experiments import experiment_steps
from toyblocks.pipeline.graph.steps import Step, StepKind
from toyblocks.storage.digests import digest


def _check_policy(study: Study, name: str, data: Loaded) -> None:
    training = study.training_of(name)
    plays = any(problem.director for problem in data.problems)  # then a scene gives many demonstrations
    most = math.inf if plays else sum(data.episodes(problem.name) for problem in data.problems)
    if (training.demonstrations or 0) > most:
        raise InputError(f"policies.{name}.demonstrations: '{study.data}' makes only {most}.")
    render = data.experiment.render
    if training.input == "images" and not (render.passes and "front" in render.cameras):
        raise InputError(f"policies.{name}: '{study.data}' makes no video of the front camera.")


def _training(study: Study, name: str, dataset: Step, code: OwnCode) -> Step:
    training = study.training_of(name)
    sees_images = training.input == "images"
    device = study.device if sees_images else "cpu"
    settings = {"policy": name, "training": training.model_dump(mode="json"), "device": device}
    also = [dataset.product.fingerprint, library_version("torch")]
    pace = {
        "data": study.data,
        "workers": study.workers if sees_images else 0,
        "version": digest(code.dependencies("policy"), settings, also),
    }
    return StepKind("policy", code, settings, pace=pace, also=also, gpu=device == "cuda").step()


def _test_scenes(study: Study, folder: Path, data: Loaded) -> dict[str, dict[str, Any]]:
    """By test: its problems, and the sections of the experiment that their scenes follow."""
    sections = data.experiment.model_dump(mode="json", include={"physics", "render", "dataset"})
    scenes = {}
    for test, entry in study.tests.items():
        experiment = data.experiment.model_copy(update={"tasks": (entry,), "seed": study.seed})
        problems = expand_tasks(experiment, folder, data.robot)
        scenes[test] = {"problems": [problem.to_json() for problem in problems], **sections}
    return scenes


def study_steps(study: Study, folder: Path, data: Loaded, code: OwnCode) -> list[Step]:
    """Every step, each after those that it reads. `folder` holds the study's file, and `data` is its experiment."""
    dataset = next(step for step in experiment_steps(data, code) if step.stage == "annotated")
    scenes = _test_scenes(study, folder, data)
    run = {"seed": study.seed, "time_limit": study.time_limit}
    policies = []
    tests = []
    for name in study.policies:
        _check_policy(study, name, data)
        trained = _training(study, name, dataset, code)
        policies.append(trained)
        for test in study.tests:
            settings = {"policy": name, "test": test, "scenes": scenes[test], "run": run}
            tests.append(StepKind("policy_test", code, settings, gpu=trained.kind.gpu).step(sources=[trained]))
    tabulating = StepKind("study", code, {"policies": list(study.policies), "tests": list(study.tests)})
    return [*policies, *tests, tabulating.step(sources=[*policies, *tests])]
