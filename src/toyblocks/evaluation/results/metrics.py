"""One episode's measurements, from its goal and its trace. There is no code for any one task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from toyblocks.evaluation.env.trial import SUCCESS, Trial
from toyblocks.evaluation.results.attempts import MotionAnalysis, SkillTry
from toyblocks.sim.simulator import Trace
from toyblocks.tasks.goals import negations_inward
from toyblocks.tasks.vocabulary import parts_of
from toyblocks.world.facts import held_block, holds
from toyblocks.world.formulas import And, Formula, Or, blocks_in
from toyblocks.world.scene import Scene


@dataclass(frozen=True)
class Result:
    """A row of episodes.csv. docs/evaluation.md defines the columns."""

    suite: str
    episode: int
    problem: str
    task: str
    goal: str
    success: bool
    outcome: str
    seconds: float
    progress: float
    best_progress: float
    jerk: float
    energy: float
    disturbed: int
    knocked: bool
    divergence: float | None
    skills: dict[str, list[int]]  # successes and attempts, by action text
    first_tries: dict[str, list[int]]  # the same, up to the first that failed
    unmet: list[str]  # the goal's conditions that are false at the end


def _share(formula: Formula, scene: Scene, held: str | None) -> float:
    if isinstance(formula, And):
        shares = [_share(part, scene, held) for part in parts_of(formula, And)]
        return sum(shares) / len(shares) if shares else 1.0
    if isinstance(formula, Or):
        return max((_share(part, scene, held) for part in formula.parts), default=0.0)
    return float(held not in blocks_in(formula) and holds(formula, scene))


def share_met(goal: Formula, scene: Scene) -> float:
    """The share of the goal's conditions that hold, taking the best of each `or`. A held block meets none."""
    held = held_block(scene)
    return _share(negations_inward(goal), scene, None if held is None else scene.names[held])


def progress(goal: Formula, start: Scene, scene: Scene) -> float:
    """How much of what was missing at the start has been gained, from 0 to 1."""
    at_start = share_met(goal, start)
    now = share_met(goal, scene)
    if at_start == 1:
        return now
    return max(0.0, (now - at_start) / (1 - at_start))


def _counts_by_action(tries: Sequence[SkillTry]) -> dict[str, list[int]]:
    attempts = Counter(one.action for one in tries)
    successes = Counter(one.action for one in tries if one.succeeded)
    return {action: [successes[action], attempts[action]] for action in sorted(attempts)}


def _up_to_first_failure(tries: Sequence[SkillTry]) -> Sequence[SkillTry]:
    first_failure = next((index for index, one in enumerate(tries) if not one.succeeded), len(tries))
    return tries[: first_failure + 1]


def _jerk(start: Scene, trace: Trace) -> float:
    """rad/s^3, the root mean square over all joints and ticks."""
    jerks = np.diff(np.vstack([start.arm, trace.arm]), n=3, axis=0) * start.fps**3
    return float(np.sqrt(np.mean(jerks**2))) if jerks.size else 0.0


def _energy(start: Scene, trace: Trace) -> float:
    """J, of the arm's joints."""
    power = np.abs(trace.torque * trace.qvel[:, : len(start.arm)])
    return float(power.sum() / start.fps)


def measure(trial: Trial, motion: MotionAnalysis, tries: Sequence[SkillTry], divergence: float | None) -> Result:
    case = trial.case
    trace = trial.trace
    final_progress = progress(case.goal, case.scene, trial.scene)
    after_releases = [progress(case.goal, case.scene, motion.settled_after(grip)) for grip in motion.grips]
    return Result(
        suite=case.suite,
        episode=case.index,
        problem=case.problem,
        task=case.task,
        goal=str(case.goal),
        success=trial.outcome == SUCCESS,
        outcome=trial.outcome,
        seconds=case.scene.clock.seconds(trial.ticks),
        progress=final_progress,
        best_progress=max([final_progress, *after_releases]),
        jerk=_jerk(case.scene, trace),
        energy=_energy(case.scene, trace),
        disturbed=motion.disturbed(),
        knocked=bool(trial.strikes),
        divergence=divergence,
        skills=_counts_by_action(tries),
        first_tries=_counts_by_action(_up_to_first_failure(tries)),
        unmet=[str(part) for part in parts_of(case.goal, And) if not holds(part, trial.scene)],
    )
