"""All the steps of an experiment."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from toyblocks import plugins
from toyblocks.evaluation.policies.policy_files import policy_identity
from toyblocks.experiment.evaluation import DECISIVE, PACING, RIG_KEYS
from toyblocks.experiment.loading import Loaded
from toyblocks.pipeline.graph.code import OwnCode, library_version
from toyblocks.pipeline.graph.foreign_code import foreign_code, policy_code, strategy_names
from toyblocks.pipeline.graph.steps import Step, StepKind
from toyblocks.pipeline.layout import Piece
from toyblocks.render.settings import Film
from toyblocks.storage.digests import digest, file_digest
from toyblocks.tasks.entries import Generator
from toyblocks.tasks.problem import Problem
from toyblocks.world.clock import DEFAULT_FPS
from toyblocks.world.formulas import blocks_in

#: Keys that say how the work is divided. They never change the data, so the dataset does not record them.
DIVISION = {"shard_size", "problems_per_job"}
#: A goal in play takes about 7 s, and a three-block tower about 40 s.
GOALS_PER_TOWER = 6
BLOCKS_PER_TOWER = 3
#: Filming this many pixels a frame, two cameras of 224x224, has the weight 1.
USUAL_PIXELS = 2 * 224 * 224
#: The part of that work which smaller pictures don't save.
FIXED_FILMING = 0.3

type Json = dict[str, Any]


def resolved_config(loaded: Loaded) -> Json:
    """The experiment as JSON values, with every default filled in and no `auto` left."""
    return loaded.experiment.model_dump(mode="json") | {"backend": loaded.backends.to_json()}


def _file_digests(files: Iterable[Path]) -> dict[str, list[str]]:
    return {str(path): [path.name, file_digest(path)] for path in files}


def _pieces(problem: str, episodes: int, shard_size: int, weight: float = 1.0) -> list[Piece]:
    starts = range(0, episodes, shard_size)
    return [
        Piece(problem, f"{number:04}", start, min(start + shard_size, episodes), weight)
        for number, start in enumerate(starts)
    ]


def _weight(problem: Problem) -> float:
    """An episode has more frames the more blocks its goal names, the more goals it plays, and the higher its rate."""
    goals = json.loads(problem.director or "{}").get("goals", 0)
    length = max(1.0, goals / GOALS_PER_TOWER, len(blocks_in(problem.goal)) / BLOCKS_PER_TOWER)
    return length * max(1.0, problem.fps / DEFAULT_FPS)


def _as_filmed(piece: Piece, film: Film) -> Piece:
    """With the weight that filming it has."""
    pixels = len(film.cameras) * film.size[0] * film.size[1]
    cost = FIXED_FILMING + (1 - FIXED_FILMING) * pixels / USUAL_PIXELS
    return replace(piece, weight=piece.weight * cost)


def _behaviour(loaded: Loaded) -> list[str]:
    """Hashes of what any episode may depend on, besides our code: the robot, and plug-ins' skills and facts."""
    experiment = loaded.experiment
    installed = [*plugins.installed("skill").values(), *plugins.installed("fact").values()]
    references = [*installed, *experiment.plugins]
    if plugins.is_reference(robot := plugins.installed("robot").get(experiment.robot, experiment.robot)):
        references.append(robot)
    return [loaded.robot.digest, foreign_code(references)]


class _Graph:
    """Each method gives the steps of one or two stages."""

    def __init__(self, loaded: Loaded, code: OwnCode) -> None:
        self.loaded = loaded
        self.experiment = loaded.experiment
        self.config = resolved_config(loaded)
        self.code = code
        self.problems = [problem.to_json() for problem in loaded.problems]
        self.problems_step = StepKind("problems", code, {"problems": self.problems}).step()
        self.behaviour = _behaviour(loaded)
        self.problem_digests = self._problem_digests()
        self.wordings = digest([(problem["task"], problem["split"]) for problem in self.problems])

        passes = self.experiment.render.passes
        self.films = [self.experiment.render.film(entry.name) for entry in passes]
        self.takes = [[entry.name, copy] for entry in passes for copy in range(entry.copies)]
        self.pictures = _file_digests(path for film in self.films for path in film.files())

    def _sections(self, *keys: str) -> Json:
        return {key: self.config[key] for key in keys}

    def _problem_digests(self) -> list[str]:
        """For each problem, a hash of what its episodes follow from.

        That is the problem but for its wording, and the plug-ins that are its alone: its generator and its strategy.
        """
        code_of = cache(foreign_code)
        generators = [task for task in self.experiment.tasks if isinstance(task, Generator)]
        modules = {f"{task.identity}_": type(task).__module__ for task in generators}
        digests = []
        for problem in self.problems:
            made_by = tuple(module for prefix, module in modules.items() if problem["name"].startswith(prefix))
            strategy = code_of(*strategy_names(problem["director"]))
            digests.append(digest(problem | {"task": ""}, code_of(made_by), strategy))
        return digests

    def _simulating(self, stage: str, *sections: str) -> StepKind:
        backends = self.loaded.backends.for_stage(stage)
        settings = self._sections("seed", "physics", *sections) | {"backend": backends.to_json()}
        also = list(self.behaviour)
        if backends.motion == "curobo":
            also += [library_version("nvidia-curobo"), library_version("torch")]
        return StepKind(stage, self.code, settings, also=also, gpu=backends.uses_gpu)

    def _copying(self, dataset: str) -> StepKind:
        sources = {name: source for name, source in self.loaded.copied.items() if source.dataset == dataset}
        renamed = {name: source.problem for name, source in sources.items() if source.problem != name}
        # A step's fingerprint has the content of its own episodes, wherever they lie.
        settings = {"dataset": dataset}
        return StepKind("stored_rollouts", self.code, settings, pace={"stored_names": renamed}, files={dataset: ""})

    def simulation(self) -> tuple[list[Step], list[Step]]:
        """The plans and the rollouts, by problem and then shard. Episodes from a dataset have no plans."""
        planning = self._simulating("plans")
        simulating = self._simulating("rollouts", "execution")
        copying = cache(self._copying)
        weights = {problem.name: _weight(problem) for problem in self.loaded.problems}
        lookups = [self.problems_step]
        plans = []
        rollouts = []
        for problem, content in zip(self.problems, self.problem_digests, strict=True):
            name = problem["name"]
            source = self.loaded.copied.get(name)
            for piece in _pieces(name, self.loaded.episodes(name), self.experiment.shard_size, weights[name]):
                if source:
                    stored = [problem["blocks"], name, source.digest]
                    rollouts.append(copying(source.dataset).step([piece], lookups=lookups, looked_up=stored))
                else:
                    plan = planning.step([piece], lookups=lookups, looked_up=content)
                    plans.append(plan)
                    rollouts.append(simulating.step([piece], [plan], lookups=lookups))
        return plans, rollouts

    def renders(self, rollouts: list[Step]) -> list[Step]:
        backends = self.loaded.backends.for_stage("renders")
        steps = []
        for entry, film in zip(self.experiment.render.passes, self.films, strict=True):
            settings = {
                "film": film.model_dump(mode="json"),
                "seed": self.experiment.seed,
                "device": backends.device,
            }
            files = _file_digests(film.files())
            materials = foreign_code(film.look.plugin_materials())
            pieces = [_as_filmed(step.pieces[0], film) for step in rollouts]
            for copy in range(entry.copies):
                filming = StepKind(
                    "renders",
                    self.code,
                    settings | {"copy_index": copy},
                    wildcards={"render_pass": entry.name},
                    files=files,
                    also=[materials, self.loaded.robot.looks_digest],
                    gpu=backends.uses_gpu,
                    megabytes=film.host_megabytes(backends.device),
                )
                steps += [filming.step([piece], [step]) for piece, step in zip(pieces, rollouts, strict=True)]
        return steps

    def dataset(self, rollouts: list[Step], renders: list[Step]) -> list[Step]:
        """The merged shards, the finished dataset and the summary."""
        pieces = [step.pieces[0] for step in rollouts]
        merging = {
            "takes": self.takes,
            "dataset": self.experiment.dataset.merging.model_dump(mode="json"),
            "size": self.config["render"]["size"],
            **self._sections("seed", "hopeless_problems"),
        }
        merged = StepKind("merged", self.code, merging).step(
            pieces, [*rollouts, *renders], lookups=[self.problems_step], looked_up=self.wordings
        )

        recorded = {key: value for key, value in self.config.items() if key not in {*DIVISION, "evaluation"}}
        provenance = {"name": self.loaded.name, "config": recorded, "copied": list(self.loaded.copied)}
        robot_file = {self.experiment.robot: Path(self.experiment.robot).name}  # its content has shaped the rollouts
        annotating = StepKind("annotated", self.code, provenance, files=self.pictures | robot_file)
        annotated = annotating.step(pieces, [merged, self.problems_step])

        summarizing = StepKind("summary", self.code, {"name": self.loaded.name, "takes": self.takes})
        return [merged, annotated, summarizing.step(pieces, [annotated, *rollouts])]

    def _policy(self, name: str, spec: str, pieces: list[Piece]) -> list[Step]:
        """One policy's trials, and then its results."""
        evaluation = self.experiment.evaluation
        levels = [spec, evaluation.high] if evaluation.high else [spec]
        files = self.pictures | {level: policy_identity(level, file_digest) for level in levels}
        materials = [reference for film in self.films for reference in film.look.plugin_materials()]
        also = [self.behaviour, foreign_code(materials), *map(policy_code, levels)]
        shared = {
            "policy": name,
            "spec": spec,
            "problem_names": [problem["name"] for problem in self.problems],
            **self._sections("physics", "render", "dataset"),
        }
        lookups = [self.problems_step]
        problems = digest(self.problem_digests, self.wordings)

        trials = []
        acting = {
            "dataset": self.experiment.dataset.model_dump(include={"action", "paraphrases"}),
            "run": evaluation.model_dump(include=DECISIVE),
        }
        pace = {"pace": evaluation.model_dump(include=PACING)}
        for suite in evaluation.suites:
            settings = shared | acting | {"suite": suite}
            playing = StepKind("trials", self.code, settings, pace=pace, files=files, also=also)
            trials += [playing.step([piece], lookups=lookups, looked_up=problems) for piece in pieces]

        run = evaluation.model_dump(mode="json", exclude={"policies", *PACING}) | {"episodes": pieces[-1].stop}
        settings = shared | {"run": run, "rig": self._sections(*RIG_KEYS)}
        measuring = StepKind("evaluation", self.code, settings, files=files)
        return [*trials, measuring.step(pieces, trials, lookups=lookups)]

    def _refuse_idle_suites(self) -> None:
        """A suite that would change nothing is refused before any job."""
        from toyblocks.evaluation.suites.benchmark import Benchmark  # slow to import, and few experiments need it

        benchmark = Benchmark.from_json(self.problems, **self.config)
        benchmark.select(self.experiment.evaluation, benchmark.cameras)

    def evaluation(self) -> list[Step]:
        """Each policy's steps, and their comparison. A piece takes its episodes from all problems in turn."""
        policies = self.experiment.evaluation.policies
        if not policies:
            return []
        self._refuse_idle_suites()
        generated = sum(self.loaded.episodes(problem["name"]) for problem in self.problems)
        episodes = self.experiment.evaluation.episodes or generated
        pieces = _pieces("", episodes, self.experiment.shard_size)
        steps = [step for name, spec in policies.items() for step in self._policy(name, spec, pieces)]
        results = [step for step in steps if step.stage == "evaluation"]
        return [*steps, StepKind("comparison", self.code, {"policies": list(policies)}).step(sources=results)]


def experiment_steps(loaded: Loaded, code: OwnCode) -> list[Step]:
    """Every step, each after those that it reads."""
    graph = _Graph(loaded, code)
    plans, rollouts = graph.simulation()
    renders = graph.renders(rollouts)
    return [graph.problems_step, *plans, *rollouts, *renders, *graph.dataset(rollouts, renders), *graph.evaluation()]
