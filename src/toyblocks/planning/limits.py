"""Refusing a goal that this robot's skills can't reach, before any job runs."""

from collections.abc import Collection, Sequence

from toyblocks.errors import InputError
from toyblocks.keys import keyed_rng
from toyblocks.planning.domain import can_achieve, turns_beyond
from toyblocks.planning.goals import goals_to_pursue
from toyblocks.planning.heuristic import NEVER, turn_distances
from toyblocks.planning.search import search
from toyblocks.planning.symbols import Start
from toyblocks.robots import Robot
from toyblocks.skills.registry import SKILLS, achievers
from toyblocks.tasks.goals import Target, targets_in
from toyblocks.tasks.goals.rows import packed_blocks
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.sampling.scenes import sample_scene
from toyblocks.tasks.sampling.starts import any_starts
from toyblocks.tasks.vocabulary import listed
from toyblocks.world.formulas import And, facts_in
from toyblocks.world.scene import Scene

TRIAL_SCENES = 6
NO_LAYOUT = (
    f"in none of {TRIAL_SCENES} trial scenes could the blocks be laid out and moved so that all its facts hold. "
    "Ask for less at once, or use smaller blocks or a larger region"
)


def _inabilities(robot: Robot, skill_names: list[str]) -> str:
    """What the robot can't do of these skills, and why: 'flip left, flip right: it has five joints'."""
    commands_by_reason: dict[str, list[str]] = {}
    for name in skill_names:
        skill = SKILLS[name]
        for option in skill.options or ("",):
            if reason := skill.unable(robot, option):
                commands_by_reason.setdefault(reason, []).append(skill.command(option))
    return "; ".join(f"{', '.join(commands)}: {reason}" for reason, commands in commands_by_reason.items())


def _missing_skill(target: Target, start: Start) -> str:
    """What this way to the goal needs that the robot has no skill for, or ''."""
    scene = start.scene
    robot = scene.robot
    for fact in target.relations:
        if fact.predicate.positional or can_achieve(robot, fact.name) or start.holds(fact):
            continue
        if skills := [skill.name for skill in achievers(fact.name)]:
            return f"{fact} needs a skill that {robot.name} can't do ({_inabilities(robot, skills)})"
        return f"no skill has '{fact.name}' among its effects, so nothing makes {fact} true"
    for name, allowed in target.orientations.items():
        if turn_distances(allowed, turns_beyond(robot))[start.orientations[scene.slot(name)]] >= NEVER:
            turning = [skill.name for skill in SKILLS.values() if skill.turns]
            return f"{name} may need a turn that {robot.name} can't make ({_inabilities(robot, turning)})"
    return ""


def _why_no_steps(scene: Scene, targets: Sequence[Target], pack: Collection[str], trial: int) -> str:
    """Why the task level finds no plan, leaving aside whether the arm can follow it; '' if it finds one.

    `pack` has the blocks that every start has packed together.
    """
    goals = goals_to_pursue(scene, targets, trial, keyed_rng("trial", trial))
    found = search(scene, goals) if goals else None
    if found is None:
        if all(map(packed_blocks, targets)):
            square = listed(packed_blocks(targets[0]))
            return f"{square} would end packed together, and the fingers can't put down the last of them"
        return NO_LAYOUT
    steps, _ = found
    loosening = [skill for skill in SKILLS.values() if skill.loosens]
    needs_loosening = any(scene.names[step.blocks[0]] in pack for step in steps)
    if needs_loosening and all(skill.unable(scene.robot, "") for skill in loosening):
        why_not = _inabilities(scene.robot, [skill.name for skill in loosening])
        return f"{listed(list(pack))} start packed together, so that no grasp reaches them ({why_not})"
    return ""


def _pack_at_start(problem: Problem) -> list[str]:
    """The blocks that `init` packs together by naming their sides."""
    if not any(len(fact.predicate.sides) == 1 for fact in facts_in(And(problem.init))):
        return []
    packs = [packed_blocks(start.target) for start in any_starts(problem, len(problem.blocks))]
    return min(packs, key=len)


def _turns_reach_everything(robot: Robot) -> bool:
    return max(turn_distances(frozenset({0}), turns_beyond(robot))) < NEVER


def check_plannable(problem: Problem, physics: PhysicsSettings) -> None:
    """Raise InputError if a start scene may need a skill that the robot lacks, or if no trial scene has a plan."""
    has_every_turn = _turns_reach_everything(problem.robot)
    has_relations = any(fact.predicate.is_relation for fact in facts_in(problem.goal))
    pack = _pack_at_start(problem)
    if problem.director or (has_every_turn and not has_relations and not pack):
        return
    refusal = f"{problem.origin.goal or problem.name}: the goal cannot be reached"
    cause = NO_LAYOUT
    for trial in range(TRIAL_SCENES):
        scene = sample_scene(problem, physics, ("trial", trial))
        targets = targets_in(scene, problem.goal)
        start = Start(scene)
        if all(_missing_skill(target, start) for target in targets):
            raise InputError(f"{refusal}: {_missing_skill(targets[0], start)}.")
        if cause:
            cause = _why_no_steps(scene, targets, pack, trial)
        if not cause and has_every_turn:
            return
    if cause:
        raise InputError(f"{refusal}: {cause}.")
