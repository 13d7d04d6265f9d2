"""Episodes of a fixed task: a failed start scene is replaced by a fresh one, within a budget."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from toyblocks.config.backends import AUTO, Backends
from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.keys import Key
from toyblocks.motion.queries import Asking
from toyblocks.planning.plan import Plan
from toyblocks.robots import Robot, load_robot
from toyblocks.tasks.checks import check_physics, check_problem
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.sampling.scenes import sample_scene
from toyblocks.vecgen.engine import Engine
from toyblocks.vecgen.episode import Episode, Fault, Label, first_plan
from toyblocks.vecgen.play.directors import directed
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.world.clock import Clock
from toyblocks.world.scene import Scene


def _key(problem: Problem, seed: int, episode: int, draw: int) -> Key:
    return (seed, problem.name, episode, draw)


def planned_scene(
    problem: Problem, physics: PhysicsSettings, seed: int, episode: int, draw: int = 0
) -> Asking[tuple[Scene, Plan]]:
    """One of an episode's start scenes, and its plan; play and search plan as they go."""
    key = _key(problem, seed, episode, draw)
    scene = sample_scene(problem, physics, (*key, "scene"))
    if problem.director:
        return scene, Plan()
    plan = yield from first_plan(scene, problem.goal, key)
    return scene, plan


def episode_job(
    problem: Problem,
    episode: int,
    seed: int,
    physics: PhysicsSettings,
    execution: ExecutionSettings,
    first: tuple[Scene, Plan] | None = None,
    fault: Fault | None = None,
) -> Asking[list[Rollout]]:
    """The rollouts, failed ones too, of one episode or play scene. `first` saves planning draw 0 again."""
    draws = []
    for draw in range(execution.scenes_per_episode):
        if first and draw == 0:
            scene, plan = first
        else:
            scene, plan = yield from planned_scene(problem, physics, seed, episode, draw)
        key = _key(problem, seed, episode, draw)
        label = Label(problem.name, episode, draw, problem.split)
        if problem.director:
            draws += yield from directed(problem, scene, label, key, execution)
        else:
            rollout = yield from Episode(scene, problem.goal, key, execution, fault).run(label, plan)
            draws.append(rollout)
        if not draws[-1].failure:
            break
    return draws


def attempt_all(
    problems: Sequence[Problem],
    episodes: int,
    *,
    seed: int = 0,
    physics: PhysicsSettings | None = None,
    execution: ExecutionSettings | None = None,
    fault: Fault | None = None,
    backends: Backends = AUTO,
) -> list[Rollout]:
    """All attempts, failed ones too, at that many episodes of each problem, run in one batch."""
    physics = physics or PhysicsSettings()
    execution = execution or ExecutionSettings()
    jobs = (
        episode_job(problem, episode, seed, physics, execution, fault=fault)
        for problem in problems
        for episode in range(episodes)
    )
    return [rollout for draws in Engine.using(backends).run(jobs) for rollout in draws]


def _on_rig(problem: Problem, robot: Robot | str | Path | None, fps: int | None, physics: PhysicsSettings) -> Problem:
    """The problem for another robot or rate, once it is known to be possible there."""
    if isinstance(robot, str | Path):
        robot = load_robot(str(robot))
    try:
        clock = Clock(problem.fps if fps is None else fps)
    except ValueError as error:
        raise InputError(f"{error}.") from None
    changed = replace(problem, robot=robot or problem.robot, fps=int(clock.fps))
    if changed == problem:
        return problem
    if problem.start:
        raise InputError(f"'{problem.name}' starts from a stored scene, whose robot and rate can't be changed.")
    check_problem(changed, physics)
    return changed


def generate(
    problem: Problem,
    episodes: int,
    *,
    seed: int = 0,
    physics: PhysicsSettings | None = None,
    execution: ExecutionSettings | None = None,
    backends: Backends = AUTO,
    robot: Robot | str | Path | None = None,
    fps: int | None = None,
) -> list[Rollout]:
    """That many verified episodes, in memory: the same that the workflow makes with this seed.

    `robot`, a name or a robot file, and `fps` take the place of the problem's own.
    """
    physics = physics or PhysicsSettings()
    problem = _on_rig(problem, robot, fps, physics)
    # Not `check_problem`: it refuses what fails in the worst scene, and here such a scene is just drawn again.
    check_physics(physics, problem.robot)
    attempts = attempt_all([problem], episodes, seed=seed, physics=physics, execution=execution, backends=backends)
    verified = [rollout for rollout in attempts if not rollout.failure]
    delivered = len({rollout.order for rollout in verified})
    if delivered < episodes:
        last = next(rollout for rollout in reversed(attempts) if rollout.failure)
        raise ToyBlocksError(
            f"Only {delivered} of {episodes} episodes of '{problem.name}' were verified,"
            f" in {len(attempts)} attempts. The last failure: {last.failure} ({last.detail})."
        )
    return verified
