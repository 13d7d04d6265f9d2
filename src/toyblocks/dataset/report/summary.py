"""`summary.json`: how an experiment's episodes went, counted from its rollout files. Renders don't count."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks.dataset.layout import blaming, write_json
from toyblocks.robots.panda import FPS
from toyblocks.robots.table import WORKSPACE_LOWER, WORKSPACE_UPPER
from toyblocks.storage.files import atomic_file
from toyblocks.vecgen.rollout import Attempt, Rollout
from toyblocks.vecgen.storage import read_rollouts

FORMAT_VERSION = 1
CELL = 0.04  # m: the side of a square of the coverage map, about one block
_GRID = np.round((WORKSPACE_UPPER - WORKSPACE_LOWER) / CELL).astype(int)


@dataclass(frozen=True)
class ProblemFiles:
    """One problem's shards."""

    name: str
    episodes: int | None  # how many were asked for, if that is known
    rollouts: Sequence[Path]
    failures: Sequence[Path]


def _by_count(counts: Counter) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


class _Yield:
    """What became of the attempts, at one problem or at all."""

    def __init__(self) -> None:
        self.verified = self.first_try = 0
        self.failures: Counter[str] = Counter()

    def add(self, rollout: Rollout) -> None:
        if rollout.failure:
            self.failures[rollout.failure] += 1
        else:
            self.verified += 1
            self.first_try += rollout.retries == rollout.replans == 0

    def to_json(self) -> dict[str, Any]:
        counts = {"verified": self.verified, "first_try": self.first_try, "failures": _by_count(self.failures)}
        return {"attempted": self.verified + self.failures.total(), **counts}


def _unstacks(tried: Attempt, names: tuple[str, ...]) -> bool:
    acted = names[tried.blocks[0]]
    return tried.skill == "pick" and any(fact.name == "on" and fact.args[0] == acted for fact in tried.state)


class _Content:
    """What the robot did."""

    def __init__(self) -> None:
        self._totals: Counter[str] = Counter(frames=0, retries=0, replans=0)
        self._clearing: Counter[str] = Counter(steps=0, episodes=0, unstacking_episodes=0, either_episodes=0)
        self._skills: Counter[str] = Counter()
        self._completed: Counter[str] = Counter()
        self._missed: Counter[str] = Counter()
        self._outcomes: Counter[str] = Counter()
        self._interruptions: Counter[str] = Counter(made=0, recovered=0)
        self._lengths: Counter[int] = Counter()
        self._coverage = {"starts": np.zeros(_GRID, dtype=int), "targets": np.zeros(_GRID, dtype=int)}

    def add(self, rollout: Rollout) -> None:
        steps = [tried for tried in rollout.attempts if not tried.failed and tried.skill != "done"]
        # Failed episodes count towards the first-attempt rates: without them the rates would flatter.
        self._completed.update(tried.action for tried in steps)
        self._missed.update(rollout.misses)
        self._outcomes.update([rollout.outcome] * bool(rollout.outcome))
        made = sum(bool(tried.interruption) for tried in rollout.attempts)
        self._interruptions.update(made=made, recovered=made * (not rollout.failure))
        if rollout.failure:
            return
        self._totals.update(frames=len(rollout.frames), retries=rollout.retries, replans=rollout.replans)
        self._skills.update(tried.skill for tried in steps)
        self._lengths[len(rollout.frames) // FPS] += 1
        clears = sum(tried.clearing for tried in steps)
        unstacks = any(_unstacks(tried, rollout.scene.names) for tried in steps)
        self._clearing.update(
            steps=clears, episodes=clears > 0, unstacking_episodes=unstacks, either_episodes=clears > 0 or unstacks
        )
        targets = np.reshape([tried.target[:2] for tried in steps if tried.skill != "pick"], (-1, 2))
        for name, points in (("starts", rollout.scene.poses[:, :2]), ("targets", targets)):
            cells = np.clip((points - WORKSPACE_LOWER) // CELL, 0, _GRID - 1).astype(int)
            np.add.at(self._coverage[name], tuple(cells.T), 1)

    def _action(self, text: str) -> dict[str, Any]:
        completed, missed = self._completed[text], self._missed[text]
        # A lower bound: a step that missed twice counts as two that missed once.
        rate = max(0.0, 1 - missed / completed) if completed else 0.0
        return {"completed": completed, "missed": missed, "first_attempt_rate": round(rate, 4)}

    def to_json(self) -> dict[str, Any]:
        grids = {name: grid.tolist() for name, grid in self._coverage.items()}
        return {
            **self._totals,
            "demo_seconds": self._totals["frames"] / FPS,
            "skills": _by_count(self._skills),
            "actions": {text: self._action(text) for text in sorted(self._completed | self._missed)},
            "clearing": dict(self._clearing),
            "interrupted_grasps": dict(self._interruptions),
            "search_outcomes": _by_count(self._outcomes),
            "episode_seconds": {str(second): count for second, count in sorted(self._lengths.items())},
            "coverage": {"lower": WORKSPACE_LOWER.tolist(), "cell": CELL, **grids},
        }


def _problem(files: ProblemFiles, overall: _Yield, content: _Content) -> dict[str, Any]:
    own, delivered, last_failure = _Yield(), set(), {}
    for path in (*files.rollouts, *files.failures):
        with blaming(path):
            for rollout in read_rollouts(path):
                for tally in (own, overall, content):
                    tally.add(rollout)
                if rollout.failure:
                    last_failure[rollout.order] = {"reason": rollout.failure, "detail": rollout.detail}
                else:
                    delivered.add(rollout.order)
    untried = {"reason": "not attempted", "detail": ""}
    absent = sorted({*range(files.episodes or 0), *last_failure} - delivered)
    missing = [{"episode": episode, **last_failure.get(episode, untried)} for episode in absent]
    return {"requested": files.episodes, **own.to_json(), "missing": missing}


def summarize(
    problems: Sequence[ProblemFiles], out: Path, seconds: Mapping[str, float] | None = None
) -> dict[str, Any]:
    """Write the summary to `out` and return it. `seconds` is the time that each stage took."""
    overall, content = _Yield(), _Content()
    each = {files.name: _problem(files, overall, content) for files in problems}
    summary = {
        "format_version": FORMAT_VERSION,
        **overall.to_json(),
        "missing": sum(len(problem["missing"]) for problem in each.values()),
        **content.to_json(),
        "stage_seconds": {stage: round(spent, 2) for stage, spent in (seconds or {}).items()},
        "problems": each,
    }
    with atomic_file(out) as partial:
        write_json(partial, summary)
    return summary
