"""All that an experiment is made of, as steps. A step's fingerprint covers everything that its stage is told."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from toyblocks.evaluation.policies.policy_files import policy_identity
from toyblocks.experiment.evaluation import DECISIVE, PACING
from toyblocks.experiment.loading import Loaded
from toyblocks.pipeline import layout
from toyblocks.pipeline.code import Source
from toyblocks.pipeline.layout import Piece
from toyblocks.pipeline.receipts import Product
from toyblocks.storage.digests import digest, file_digest

#: Keys that say how the work is divided. They never change the data, so the dataset does not record them.
DIVISION = {"shard_size", "problems_per_job"}
#: A goal in play takes about 7 s, and a three-block tower about 40 s.
GOALS_PER_TOWER = 6


@dataclass(frozen=True, eq=False)
class Step:
    """One product, and the call of a function in stages.py that makes it."""

    stage: str
    code: str  # a hash of the code that the stage depends on
    product: Product
    settings: dict[str, Any]  # the call's keyword arguments, as JSON values
    pieces: tuple[Piece, ...]
    sources: tuple["Step", ...]  # what it is made from
    lookups: tuple["Step", ...]  # what it reads besides, of which only a part counts towards its fingerprint
    batch: tuple[int, str] | None  # steps of a stage with the same batch can share a job


def _by_content(value: Any, files: dict[str, list[str]]) -> Any:
    """JSON `value` with each path in `files` replaced, so that a project can move without a rerun."""
    if isinstance(value, dict):
        return {key: _by_content(item, files) for key, item in value.items()}
    if isinstance(value, list):
        return [_by_content(item, files) for item in value]
    return files.get(value, value)


class _Stage:
    """Makes the steps that share a stage and its settings."""

    def __init__(
        self, name: str, source: Source, files: dict[str, list[str]] | None = None, /, **settings: Any
    ) -> None:
        self.name, self.settings = name, settings
        self.code = digest(source.dependencies(name))
        self.digest = digest(name, self.code, _by_content(settings, files) if files else settings)

    def step(
        self,
        pieces: list[Piece],
        sources: list[Step],
        *,
        lookups: tuple[Step, ...] = (),
        looked_up: str = "",
        batch: tuple[int, str] | None = None,
    ) -> Step:
        wildcards = self.settings | (vars(pieces[0]) if pieces else {})
        outputs = tuple(pattern.format_map(wildcards) for pattern in layout.OUTPUTS[self.name])
        episodes = [(piece.problem, piece.start, piece.stop) for piece in pieces]
        made_from = [step.product.fingerprint for step in sources]
        product = Product(outputs, digest(self.digest, episodes, made_from, looked_up))
        return Step(self.name, self.code, product, self.settings, tuple(pieces), tuple(sources), lookups, batch)


def _file_digests(files: list[Path]) -> dict[str, list[str]]:
    return {str(path): [path.name, file_digest(path)] for path in files}


def resolved_config(loaded: Loaded) -> dict[str, Any]:
    """The experiment as JSON values, with every default filled in and no `auto` left."""
    return loaded.experiment.model_dump(mode="json") | {"backend": asdict(loaded.backends)}


def _weight(problem: dict[str, Any]) -> float:
    """A play scene is as many short episodes as it has goals."""
    return max(1.0, (problem["director"] or {}).get("goals", 0) / GOALS_PER_TOWER)


def _simulation(loaded: Loaded, source: Source, problems: Step) -> tuple[list[Step], list[Step]]:
    """The plans and the rollouts, by problem and then shard."""
    experiment, config = loaded.experiment, resolved_config(loaded)
    shared = {key: config[key] for key in ("seed", "physics", "backend")}
    planning = _Stage("plans", source, **shared)
    simulating = _Stage("rollouts", source, **shared, execution=config["execution"])
    plans, rollouts = [], []
    for index, problem in enumerate(problems.settings["problems"]):
        content = digest(problem)
        for number, start in enumerate(range(0, experiment.episodes, experiment.shard_size)):
            stop = min(start + experiment.shard_size, experiment.episodes)
            piece = Piece(problem["name"], f"{number:04}", start, stop, _weight(problem))
            batch = index // experiment.problems_per_job, piece.shard
            plans.append(planning.step([piece], [], lookups=(problems,), looked_up=content, batch=batch))
            rollouts.append(simulating.step([piece], plans[-1:], lookups=(problems,), batch=batch))
    return plans, rollouts


def _evaluation(loaded: Loaded, source: Source, problems: Step, files: dict[str, list[str]]) -> list[Step]:
    """Each policy's trials and results, and their comparison. A piece takes its episodes from all problems in turn."""
    experiment, config, settings = loaded.experiment, resolved_config(loaded), loaded.experiment.evaluation
    count, size = settings.episodes or len(loaded.problems) * experiment.episodes, experiment.shard_size
    run = settings.model_dump(mode="json", exclude={"policies", *PACING}) | {"episodes": count}
    pieces = [
        Piece("", f"{at // size:04}", at, min(at + size, count)) for at in range(0, count, size) if settings.policies
    ]
    whole = {key: config[key] for key in ("physics", "render", "dataset")}
    acting = whole | {"dataset": {"action": experiment.dataset.action}}
    decisive, pace = settings.model_dump(include=DECISIVE), settings.model_dump(include=PACING)
    trials, results = list[Step](), list[Step]()
    for name, spec in settings.policies.items():
        known, played = files | {spec: policy_identity(spec, file_digest)}, []
        for suite in settings.suites:
            shared = {"policy": name, "spec": spec, "suite": suite, "source": problems.settings | acting}
            playing = _Stage("trials", source, known, **shared, run=decisive)
            playing.settings["pace"] = pace  # after its digest: it changes no result
            played += [playing.step([piece], []) for piece in pieces]
        measuring = _Stage(
            "evaluation", source, known, policy=name, spec=spec, source=problems.settings | whole, run=run
        )
        trials, results = [*trials, *played], [*results, measuring.step(pieces, played)]
    comparing = [_Stage("comparison", source, policies=list(settings.policies)).step([], results)] if results else []
    return [*trials, *results, *comparing]


def steps(loaded: Loaded, source: Source) -> list[Step]:
    """Every step, each after those that it reads."""
    experiment, config = loaded.experiment, resolved_config(loaded)
    problems = _Stage("problems", source, problems=[problem.to_json() for problem in loaded.problems]).step([], [])
    plans, rollouts = _simulation(loaded, source, problems)
    pieces = [step.pieces[0] for step in rollouts]

    renders, takes = [], []
    files: dict[str, list[str]] = {}
    for entry in experiment.render.passes:
        film = experiment.render.film(entry.name)
        files |= _file_digests(film.files())
        shared = {"film": film.model_dump(mode="json"), "seed": experiment.seed, "device": loaded.backends.device}
        for copy in range(entry.copies):
            filming = _Stage("renders", source, files, **shared, render_pass=entry.name, copy_index=copy)
            renders += [filming.step([*step.pieces], [step]) for step in rollouts]
            takes.append([entry.name, copy])

    merged = _Stage(
        "merged",
        source,
        takes=takes,
        settings=experiment.dataset.merging.model_dump(mode="json"),
        seed=experiment.seed,
        size=config["render"]["size"],
        hopeless_problems=experiment.hopeless_problems,
    ).step(pieces, [*rollouts, *renders])
    recorded = {key: value for key, value in config.items() if key not in {*DIVISION, "evaluation"}}
    annotated = _Stage("annotated", source, files, name=loaded.name, config=recorded).step([], [merged, problems])
    summary = _Stage("summary", source, name=loaded.name, takes=takes).step(pieces, [annotated, *rollouts])
    # The annotated folder and its receipt are only renamed, so the two steps share a fingerprint.
    published = Product((layout.DATASET,), annotated.product.fingerprint)
    dataset = Step("dataset", "", published, {}, (), (annotated, summary), (), None)
    return [
        problems,
        *plans,
        *rollouts,
        *renders,
        merged,
        annotated,
        summary,
        dataset,
        *_evaluation(loaded, source, problems, files),
    ]
