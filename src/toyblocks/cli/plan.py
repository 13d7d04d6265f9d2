"""`toyblocks plan`."""

import sys
from typing import Annotated

import typer

from toyblocks.errors import InputError, ToyBlocksError, suggest


def command(
    source: Annotated[str, typer.Argument(metavar="INPUT", help="An experiment .yaml, a .pddl problem or a sentence.")],
    seed: Annotated[int | None, typer.Option(min=0, help="Picks the start scene. [default: the experiment's]")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say why each extra step is there, as comments.")] = False,
    problem: Annotated[str | None, typer.Option(help="Which of an experiment's problems. [default: the first]")] = None,
) -> None:
    """Print the plan for one start scene, one action a line."""
    from toyblocks.experiment.loading import load_input

    loaded = load_input(source)
    problems = {one.name: one for one in loaded.problems}
    if problem is not None and problem not in problems:
        raise InputError(f"--problem: {source} has no problem '{problem}'. {suggest(problem, problems)}")
    chosen, experiment = problems[problem or loaded.problems[0].name], loaded.experiment
    if chosen.director:
        raise InputError(
            f"{source}: '{chosen.name}' is play or search, which plan as they go: there is no plan to print."
        )
    seed = experiment.seed if seed is None else seed

    from toyblocks.vecgen.engine import Engine
    from toyblocks.vecgen.generation.episodes import planned_scene
    from toyblocks.world.facts import observe

    # As in a run, a scene that the planner gives up on is replaced by the next.
    for draw in range(experiment.execution.scenes_per_episode):
        [(scene, plan)] = Engine().run([planned_scene(chosen, experiment.physics, seed, 0, draw)])
        print(f"problem: {chosen.name}\nstart: {' '.join(map(str, observe(scene)))}", file=sys.stderr)
        if not plan.failure:
            break
        print(f"no plan for this scene: {plan.failure}", file=sys.stderr)
    else:
        raise ToyBlocksError(f"no plan was found for '{chosen.name}' in {draw + 1} start scenes.")
    for planned in plan.steps:
        print(planned.step.text(scene.names) + (f" ; {planned.reason}" if explain and planned.reason else ""))
