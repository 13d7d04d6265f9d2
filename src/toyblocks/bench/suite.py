"""What `toyblocks bench` runs."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from toyblocks.bench import execution
from toyblocks.bench.settings import SIZES
from toyblocks.experiment.schema import Experiment
from toyblocks.tasks.sources import expand
from toyblocks.vecgen.generation.episodes import attempt_all

type Figures = dict[str, float]


def _task(generator: str, problems: int, episodes: int, slips: float = 0.0, **options: object) -> Figures:
    tasks = [{"generator": generator, "problems": problems, **options}]
    return execution.measure(tasks=tasks, episodes=episodes, execution={"interrupted_grasps": slips})


def _rendering(generator: str, episodes: int, prefix: str = "") -> Figures:
    from toyblocks.bench import rendering  # MuJoCo Warp is slow to import

    experiment = Experiment.model_validate({"tasks": [{"generator": generator, "problems": episodes}]})
    problems = expand(experiment.tasks, seed=experiment.seed, folder=Path(), physics=experiment.physics)
    figures = rendering.measure([rollout for rollout in attempt_all(problems, 1) if not rollout.failure])
    return {prefix + key: value for key, value in figures.items()}


def _parts(size: str) -> dict[str, Callable[[], Figures]]:
    def scaled(*counts: int) -> int:
        return counts[SIZES.index(size)]

    shard = scaled(2, 16, 16)
    return {
        "stack": partial(_task, "stack", scaled(1, 32, 32), shard),
        "towers": partial(_task, "towers", scaled(1, 8, 63), shard),
        "flip": partial(_task, "flip", scaled(1, 4, 32), shard),
        "rotate": partial(_task, "rotate", scaled(1, 2, 16), shard),
        "play": partial(_task, "play", scaled(1, 2, 10), scaled(1, 2, 5), goals=scaled(2, 40, 40)),
        "interrupted": partial(_task, "play", scaled(1, 2, 10), scaled(1, 2, 5), 1.0, goals=scaled(2, 10, 10)),
        "search": partial(_task, "search", scaled(1, 1, 6), shard),
        "render": partial(_rendering, "towers", scaled(1, 4, 8)),
        # Set-up weighs most in short episodes.
        "render_short": partial(_rendering, "stack", scaled(1, 6, 12), "short_"),
    }


def run(size: str, parts: tuple[str, ...]) -> Iterator[tuple[str, Figures]]:
    """Each part and its figures, by their keys in the JSON output. The keys with no prefix are those of `towers`."""
    _task("stack", 1, 1)  # loading kernels is a cost per process, not per episode
    for name in parts:
        figures = _parts(size)[name]()
        named = figures if name.startswith("render") else {f"{name}_{key}": value for key, value in figures.items()}
        yield name, named | ({"execution_vs_physics": figures["execution_vs_physics"]} if name == "towers" else {})
