"""One episode's measurements, from its goal and its trace. There is no code for any one task."""

from dataclasses import dataclass

import numpy as np

from toyblocks.evaluation.env.trial import SUCCESS, Trial
from toyblocks.evaluation.results.attempts import SETTLING, Motion, Tried
from toyblocks.robots.panda import FPS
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
        parts = parts_of(formula, And)
        return sum(_share(part, scene, held) for part in parts) / len(parts) if parts else 1.0
    if isinstance(formula, Or):
        return max((_share(part, scene, held) for part in formula.parts), default=0.0)
    return float(held not in blocks_in(formula) and holds(formula, scene))


def share_met(goal: Formula, scene: Scene) -> float:
    """The share of the goal's conditions that hold, taking the best of each `or`. A held block meets none."""
    held = held_block(scene)
    return _share(negations_inward(goal), scene, None if held is None else scene.names[held])


def progress(goal: Formula, start: Scene, scene: Scene) -> float:
    """How much of what was missing at the start has been gained, from 0 to 1."""
    before, now = share_met(goal, start), share_met(goal, scene)
    return max(0.0, (now - before) / (1 - before)) if before < 1 else now


def _by_action(attempts: list[Tried]) -> dict[str, list[int]]:
    actions = {tried.action: [one.succeeded for one in attempts if one.action == tried.action] for tried in attempts}
    return {action: [sum(flags), len(flags)] for action, flags in sorted(actions.items())}


def measure(trial: Trial, motion: Motion, attempts: list[Tried], divergence: float | None) -> Result:
    case, trace = trial.case, trial.trace
    jerks = np.diff(np.vstack([case.scene.arm, trace.arm]), n=3, axis=0) * FPS**3
    last = progress(case.goal, case.scene, trial.scene)
    earlier = (progress(case.goal, case.scene, motion.scene(end + SETTLING)) for _, end, _ in motion.grips)
    flawless = next((index for index, tried in enumerate(attempts) if not tried.succeeded), len(attempts))
    return Result(
        suite=case.suite,
        episode=case.index,
        problem=case.problem,
        task=case.task,
        goal=str(case.goal),
        success=trial.outcome == SUCCESS,
        outcome=trial.outcome,
        seconds=trial.ticks / FPS,
        progress=last,
        best_progress=max([last, *earlier]),
        jerk=float(np.sqrt(np.mean(jerks**2))) if jerks.size else 0.0,
        energy=float(np.abs(trace.torque * trace.qvel[:, :7]).sum() / FPS),
        disturbed=motion.disturbed(),
        knocked=trial.knocked is not None,
        divergence=divergence,
        skills=_by_action(attempts),
        first_tries=_by_action(attempts[: flawless + 1]),
        unmet=[str(part) for part in parts_of(case.goal, And) if not holds(part, trial.scene)],
    )
