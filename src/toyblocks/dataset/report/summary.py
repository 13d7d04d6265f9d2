"""`summary.json`: how an experiment's episodes went, counted from its rollout files. Renders don't count."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks.dataset.layout import blaming, write_json
from toyblocks.robots import DEFAULT_ROBOT, Robot, load_robot
from toyblocks.skills.registry import SKILLS
from toyblocks.storage.files import atomic_file
from toyblocks.vecgen.rollout import Attempt, Rollout
from toyblocks.vecgen.storage import read_rollouts
from toyblocks.world.steps import DONE

FORMAT_VERSION = 1
CELL = 0.04  # m: the side of a square of the coverage map, about one block. A smaller robot has smaller ones.


@dataclass(frozen=True)
class ProblemFiles:
    """One problem's shards."""

    name: str
    episodes: int | None  # how many were asked for, if that is known
    rollouts: Sequence[Path]
    failures: Sequence[Path]


def _by_count(counts: Counter) -> dict[str, int]:
    """The most frequent first, then in alphabetical order."""
    names = sorted(counts, key=lambda name: (-counts[name], name))
    return {name: counts[name] for name in names}


class _Yield:
    """What became of the attempted episodes, at one problem or at all."""

    def __init__(self) -> None:
        self.verified = 0
        self.first_try = 0
        self.failures: Counter[str] = Counter()

    def add(self, rollout: Rollout) -> None:
        if rollout.failure:
            self.failures[rollout.failure] += 1
            return
        self.verified += 1
        if rollout.retries == 0 and rollout.replans == 0:
            self.first_try += 1

    def to_json(self) -> dict[str, Any]:
        return {
            "attempted": self.verified + self.failures.total(),
            "verified": self.verified,
            "first_try": self.first_try,
            "failures": _by_count(self.failures),
        }


def _unstacks(rollout: Rollout) -> bool:
    """Whether a block is lifted off another."""
    scene = rollout.scene
    row = 0
    for tried in rollout.attempts:
        if not tried.failed and tried.skill != DONE and SKILLS[tried.skill].ends_holding:
            slot = tried.blocks[0]
            height = rollout.frames.block_poses[row, slot, 2] - scene.table_height
            if height > scene.sizes[slot]:  # on the table, its centre is half as high
                return True
        row += tried.length
    return False


class _Coverage:
    """Counts of points in squares of the robot's workspace, by x and then y."""

    def __init__(self, robot: Robot) -> None:
        workspace = robot.workspace
        self._lower = workspace.lower
        self._cell = round(CELL * workspace.scale, 2)
        self._shape = np.round((workspace.upper - workspace.lower) / self._cell).astype(int)
        self._counts = {name: np.zeros(self._shape, dtype=int) for name in ("starts", "targets")}

    def add(self, name: str, points: np.ndarray) -> None:
        """Count points (n, 2). One outside the workspace counts for the nearest square."""
        cells = np.clip((points - self._lower) // self._cell, 0, self._shape - 1).astype(int)
        np.add.at(self._counts[name], tuple(cells.T), 1)

    def to_json(self) -> dict[str, Any]:
        grids = {name: counts.tolist() for name, counts in self._counts.items()}
        return {"lower": self._lower.tolist(), "cell": self._cell, **grids}


class _Content:
    """What the robot did."""

    def __init__(self) -> None:
        self._totals: Counter[str] = Counter(frames=0, retries=0, replans=0)
        self._frames_by_rate: Counter[int] = Counter()
        self._clearing: Counter[str] = Counter(steps=0, episodes=0, unstacking_episodes=0, either_episodes=0)
        self._skills: Counter[str] = Counter()
        self._completed: Counter[str] = Counter()
        self._missed: Counter[str] = Counter()
        self._outcomes: Counter[str] = Counter()
        self._interruptions: Counter[str] = Counter(made=0, recovered=0)
        self._lengths: Counter[int] = Counter()
        self._coverage: _Coverage | None = None

    def add(self, rollout: Rollout) -> None:
        steps = [tried for tried in rollout.attempts if not tried.failed and tried.skill != DONE]
        # Failed episodes count towards the first-attempt rates: without them the rates would flatter.
        self._completed.update(tried.action for tried in steps)
        self._missed.update(rollout.misses)
        if rollout.outcome:
            self._outcomes[rollout.outcome] += 1
        interruptions = sum(bool(tried.interruption) for tried in rollout.attempts)
        self._interruptions["made"] += interruptions
        if not rollout.failure:
            self._interruptions["recovered"] += interruptions
            self._add_verified(rollout, steps)

    def _add_verified(self, rollout: Rollout, steps: list[Attempt]) -> None:
        frames = len(rollout.frames)
        fps = rollout.scene.fps
        self._totals.update(frames=frames, retries=rollout.retries, replans=rollout.replans)
        self._frames_by_rate[fps] += frames
        self._lengths[frames // fps] += 1
        self._skills.update(tried.skill for tried in steps)

        clearing_steps = sum(tried.clearing for tried in steps)
        clears = clearing_steps > 0
        unstacks = _unstacks(rollout)
        self._clearing.update(
            steps=clearing_steps, episodes=clears, unstacking_episodes=unstacks, either_episodes=clears or unstacks
        )

        self._coverage = self._coverage or _Coverage(rollout.scene.robot)
        targets = [tried.target[:2] for tried in steps if not SKILLS[tried.skill].ends_holding]
        self._coverage.add("starts", rollout.scene.poses[:, :2])
        self._coverage.add("targets", np.reshape(targets, (-1, 2)))

    def _action(self, text: str) -> dict[str, Any]:
        completed = self._completed[text]
        missed = self._missed[text]
        # A lower bound: a step that missed twice counts as two that missed once.
        rate = max(0.0, 1 - missed / completed) if completed else 0.0
        return {"completed": completed, "missed": missed, "first_attempt_rate": round(rate, 4)}

    def to_json(self) -> dict[str, Any]:
        return {
            **self._totals,
            "demo_seconds": math.fsum(frames / fps for fps, frames in self._frames_by_rate.items()),
            "skills": _by_count(self._skills),
            "actions": {text: self._action(text) for text in sorted(self._completed | self._missed)},
            "clearing": dict(self._clearing),
            "interrupted_grasps": dict(self._interruptions),
            "search_outcomes": _by_count(self._outcomes),
            "episode_seconds": {str(second): count for second, count in sorted(self._lengths.items())},
            "coverage": (self._coverage or _Coverage(load_robot(DEFAULT_ROBOT))).to_json(),
        }


def _rollouts(files: ProblemFiles) -> Iterator[Rollout]:
    for path in (*files.rollouts, *files.failures):
        with blaming(path):
            yield from read_rollouts(path)


def _count_problem(files: ProblemFiles, overall: _Yield, content: _Content) -> dict[str, Any]:
    """The problem's own figures. Its rollouts are added to `overall` and `content` on the way."""
    own = _Yield()
    delivered = set()
    last_failure = {}
    for rollout in _rollouts(files):
        for tally in (own, overall, content):
            tally.add(rollout)
        if rollout.failure:
            last_failure[rollout.order] = {"reason": rollout.failure, "detail": rollout.detail}
        else:
            delivered.add(rollout.order)
    wanted = {*range(files.episodes or 0), *last_failure}
    untried = {"reason": "not attempted", "detail": ""}
    missing = [{"episode": episode, **last_failure.get(episode, untried)} for episode in sorted(wanted - delivered)]
    return {"requested": files.episodes, **own.to_json(), "missing": missing}


def summarize(
    problems: Sequence[ProblemFiles], out: Path, seconds: Mapping[str, float] | None = None
) -> dict[str, Any]:
    """Write the summary to `out` and return it. `seconds` is the time that each stage took."""
    overall = _Yield()
    content = _Content()
    by_problem = {files.name: _count_problem(files, overall, content) for files in problems}
    summary = {
        "format_version": FORMAT_VERSION,
        **overall.to_json(),
        "missing": sum(len(problem["missing"]) for problem in by_problem.values()),
        **content.to_json(),
        "stage_seconds": {stage: round(spent, 2) for stage, spent in (seconds or {}).items()},
        "problems": by_problem,
    }
    with atomic_file(out) as partial:
        write_json(partial, summary)
    return summary
