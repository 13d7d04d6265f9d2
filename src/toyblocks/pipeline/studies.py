"""A study's jobs, for the Snakefile: an experiment's dataset, policies trained on it, their tests, and the tables."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from toyblocks.errors import InputError, suggest
from toyblocks.pipeline import layout, study_stages
from toyblocks.pipeline.driver import Driver, Wildcards, experiment_file
from toyblocks.pipeline.jobs import Job
from toyblocks.pipeline.receipts import Product, State
from toyblocks.storage.digests import digest, file_digest

STUDIES = Path("config/studies")
#: The modules that do each stage's work. An edit to them, or to what they import, reruns it.
MODULES = {
    "policy": "toyblocks.learning.training.trainer",
    "policy_test": "toyblocks.evaluation.evaluate",
    "study": "toyblocks.learning.studies.tables",
}


def study_files() -> dict[str, Path]:
    return {path.stem: path for suffix in ("yml", "yaml") for path in sorted(STUDIES.glob(f"*.{suffix}"))}


class StudyDriver(Driver):
    """Its `experiment` wildcard names a study. `experiments` is the driver that builds the datasets."""

    outputs = study_stages.OUTPUTS

    def __init__(self, workflow: Any, config: Mapping[str, Any], experiments: Driver) -> None:
        super().__init__(workflow, config)
        self._experiments = experiments

    def _schedule(self, folder: Path) -> list[Job]:
        from toyblocks.learning.requirements import require_torch

        if folder.name not in (files := study_files()):
            raise InputError(f"{STUDIES / folder.name}.yaml: no such study. {suggest(folder.name, files)}")
        require_torch("A study")
        return list(self._study_jobs(folder, files[folder.name]))

    def _study_jobs(self, folder: Path, path: Path) -> Iterator[Job]:
        from toyblocks.config.reading import read_yaml
        from toyblocks.experiment.loading import load_experiment  # a cluster's nodes do without these
        from toyblocks.learning.studies.settings import Study
        from toyblocks.pipeline.code import Source
        from toyblocks.tasks.sources import expand

        study, source, dag = read_yaml(path, Study), Source(), self._workflow.dag
        self._records[folder] = {"name": folder.name, "config": study.model_dump(mode="json")}
        try:
            loaded = load_experiment(experiment_file(study.data))
            problems_of = partial(expand, seed=study.seed, folder=path.parent, physics=loaded.experiment.physics)
            tests = {name: problems_of([entry]) for name, entry in study.tests.items()}
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        config = loaded.experiment.model_dump(mode="json", include={"physics", "render", "dataset"})
        dataset = self._experiments.job("dataset", {"experiment": study.data}).makes[0].fingerprint
        stages = file_digest(Path(study_stages.__file__))
        code = {stage: digest(source.imported_by(module), stages) for stage, module in MODULES.items()}
        forced = {rule.name for rule in dag.forcerules} | set(map(str, dag.forcefiles))

        def job(stage: str, wildcards: Wildcards, version: str, after: list[Job], gpu: bool, /, **settings: Any) -> Job:
            product = Product(tuple(name.format(**wildcards) for name in self.outputs[stage]), version)
            reads, inputs = tuple(one.makes[0] for one in after), tuple(one.output for one in after)
            due = any(one.due for one in after) or product.state(folder) is not State.FINISHED
            due |= not forced.isdisjoint([stage, *(str(folder / name) for name in product.outputs)])
            return Job(stage, settings, (), (product,), reads, inputs, due, gpu)

        playing = any(problem.director for problem in loaded.problems)  # then a scene gives many demonstrations
        render = loaded.experiment.render
        results, most = [], math.inf if playing else len(loaded.problems) * loaded.experiment.episodes
        for name in study.policies:
            training = study.training_of(name).model_dump()
            if (training["demonstrations"] or 0) > most:
                raise InputError(f"{path}: policies.{name}.demonstrations: '{study.data}' makes only {most}.")
            if training["input"] == "images" and not (render.passes and "front" in render.cameras):
                raise InputError(f"{path}: policies.{name}: '{study.data}' makes no video of the front camera.")
            device, workers = (study.device, study.workers) if training["input"] == "images" else ("cpu", 0)
            version, gpu = digest(code["policy"], dataset, training, device), device == "cuda"
            how = {"data": study.data, "training": training, "device": device, "workers": workers}
            yield (trained := job("policy", {"policy": name}, version, [], gpu, name=name, version=version, **how))
            for test, problems in tests.items():
                cases = {"problems": [problem.to_json() for problem in problems], **config}
                what: dict[str, Any] = {"name": name, "test": test, "source": cases}
                what["run"] = {"seed": study.seed, "time_limit": study.time_limit}
                tested = digest(code["policy_test"], version, what)
                results.append(job("policy_test", {"policy": name, "test": test}, tested, [trained], gpu, **what))
        yield from results
        version = digest(code["study"], [one.makes[0].fingerprint for one in results])
        yield job("study", {}, version, results, False, policies=list(study.policies), tests=list(tests))

    def dataset(self, wildcards: Wildcards) -> list[str]:
        """The input of a policy that is due. A finished one does not need its dataset to be there still."""
        job = self.job("policy", wildcards)
        self.inputs("policy")(wildcards)  # forces it, if it is due
        return [self.path(layout.DATASET).format(experiment=job.settings["data"])] * job.due

    def training(self, amount: Callable[[Mapping[str, Any]], float]) -> Callable[..., int]:
        """A resource that follows from the settings of a policy's job, and doubles on each retry."""
        return lambda wildcards, attempt: int(amount(self.job("policy", wildcards).settings) * 2 ** (attempt - 1))
