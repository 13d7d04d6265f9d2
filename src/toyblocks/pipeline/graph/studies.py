"""All the steps of a study: policies trained on experiments' datasets, their tests, and the tables."""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from toyblocks.errors import InputError
from toyblocks.evaluation.suites.benchmark import Benchmark
from toyblocks.experiment.evaluation import NOMINAL, RIG_KEYS, RunSettings
from toyblocks.experiment.loading import Loaded, expand_tasks
from toyblocks.learning.studies.settings import Study
from toyblocks.pipeline.graph.code import OwnCode, library_version
from toyblocks.pipeline.graph.experiments import experiment_steps
from toyblocks.pipeline.graph.steps import Step, StepKind
from toyblocks.storage.digests import digest


def _filmed(data: Loaded) -> tuple[str, ...]:
    render = data.experiment.render
    return render.cameras if render.passes else ()


def _rig(data: Loaded, sees_images: bool) -> dict[str, Any]:
    """What a policy's tests must share with its data."""
    rig = {"robot": data.robot.name, "fps": data.experiment.fps}
    if sees_images:
        rig |= {"render.cameras": sorted(_filmed(data)), "render.size": list(data.experiment.render.size)}
    return rig


class _StudyGraph:
    def __init__(self, study: Study, folder: Path, experiments: Mapping[str, Loaded], code: OwnCode) -> None:
        self._study = study
        self._experiments = experiments
        self._code = code
        self._datasets: dict[str, Step] = {}  # by experiment
        self._scenes = {test: self._scenes_of(test, folder) for test in study.tests}

    def _scenes_of(self, test: str, folder: Path) -> dict[str, Any]:
        """The test's problems, and the keys of the experiment that their scenes follow."""
        settings = self._study.tests[test]
        data = self._experiments[self._study.data_of(settings)]
        experiment = data.experiment.model_copy(update={"tasks": (settings.entry,), "seed": self._study.seed})
        try:
            problems = expand_tasks(experiment, folder, data.robot)
        except InputError as error:
            raise InputError(f"tests.{test}: {str(error).removeprefix('tasks[0]: ')}") from None
        sections = data.experiment.model_dump(mode="json", include={"physics", "render", "dataset", *RIG_KEYS})
        return {"problems": [problem.to_json() for problem in problems], **sections}

    def _check_policy(self, name: str) -> None:
        training = self._study.training_of(name)
        data = self._experiments[self._study.data_of(self._study.policies[name])]
        problems = [problem for problem in data.problems if problem.split == "train"]
        most = sum(data.episodes(problem.name) for problem in problems)
        plays = any(problem.director for problem in problems)  # then a scene gives many demonstrations
        if not plays and (training.demonstrations or 0) > most:
            raise InputError(f"policies.{name}.demonstrations: '{data.name}' makes only {most} to train on.")
        if training.input == "images" and not _filmed(data):
            raise InputError(f"policies.{name}: '{data.name}' makes no video.")

    def _check_test(self, policy: str, test: str) -> None:
        """Refuse now what evaluation would refuse once the policy is trained."""
        study = self._study
        trained_on = self._experiments[study.data_of(study.policies[policy])]
        tested_in = self._experiments[study.data_of(study.tests[test])]
        sees_images = study.training_of(policy).input == "images"
        offered = _rig(tested_in, sees_images)
        for key, needed in _rig(trained_on, sees_images).items():
            if offered[key] != needed:
                raise InputError(
                    f"tests.{test}: the policy '{policy}' is trained with `{key}: {needed}`, and '{tested_in.name}'"
                    f" has {offered[key]}. Give the test another `data`."
                )
        if study.tests[test].suite != NOMINAL:
            try:
                settings = RunSettings(suites=(study.tests[test].suite,))
                Benchmark.from_json(**self._scenes[test]).select(settings, _filmed(trained_on) if sees_images else ())
            except InputError as error:
                raise InputError(f"tests.{test}, for the policy '{policy}': {error}") from None

    def _dataset(self, experiment: str) -> Step:
        if experiment not in self._datasets:
            steps = experiment_steps(self._experiments[experiment], self._code)
            self._datasets[experiment] = next(step for step in steps if step.stage == "annotated")
        return self._datasets[experiment]

    def training(self, name: str) -> Step:
        self._check_policy(name)
        study = self._study
        training = study.training_of(name)
        data = study.data_of(study.policies[name])
        sees_images = training.input == "images"
        device = study.device if sees_images else "cpu"
        settings = {"policy": name, "training": training.model_dump(mode="json"), "device": device}
        also = [self._dataset(data).product.fingerprint, library_version("torch")]
        pace = {
            "data": data,
            "workers": study.workers if sees_images else 0,
            "version": digest(self._code.dependencies("policy"), settings, also),
        }
        return StepKind("policy", self._code, settings, pace=pace, also=also, gpu=device == "cuda").step()

    def testing(self, policy: str, test: str, trained: Step) -> Step:
        self._check_test(policy, test)
        own = self._study.tests[test]
        run = {"seed": self._study.seed, "suites": [own.suite], "time_limit": own.time_limit or self._study.time_limit}
        settings = {"policy": policy, "test": test, "scenes": self._scenes[test], "run": run}
        return StepKind("policy_test", self._code, settings, gpu=trained.kind.gpu).step(sources=[trained])


def study_steps(study: Study, folder: Path, experiments: Mapping[str, Loaded], code: OwnCode) -> list[Step]:
    """Every step, each after those that it reads. `folder` holds the study's file; `experiments` are those it names."""
    graph = _StudyGraph(study, folder, experiments, code)
    policies = {name: graph.training(name) for name in study.policies}
    tests = {
        (name, test): graph.testing(name, test, trained)
        for name, trained in policies.items()
        for test in study.tests_of(name)
    }
    comparisons = []
    for name, comparison in study.comparisons.items():
        pairs = dict.fromkeys(product(comparison.policies.values(), comparison.tests.values()))
        # A fingerprint ignores the order of a mapping's keys, and here it counts.
        order = [list(comparison.policies), list(comparison.tests)]
        settings = {"comparison": name, "compared": comparison.model_dump(mode="json")}
        comparing = StepKind("study_comparison", code, settings, also=order)
        comparisons.append(comparing.step(sources=[tests[pair] for pair in pairs]))
    contents = {
        "tests": [[name, study.tests_of(name)] for name in study.policies],
        "compared": [name for name in study.policies if study.comparisons_with(name)],
        "comparisons": list(study.comparisons),
    }
    steps = [*policies.values(), *tests.values(), *comparisons]
    return [*steps, StepKind("study", code, contents).step(sources=steps)]
