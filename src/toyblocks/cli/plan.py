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
    """Print the plan for one start scene, one action a line. The goal as it was understood goes to stderr."""
    from toyblocks.experiment.loading import load_input

    loaded = load_input(source)
    experiment = loaded.experiment
    problems = {one.name: one for one in loaded.problems}
    if problem is not None and problem not in problems:
        raise InputError(f"--problem: {source} has no problem '{problem}'. {suggest(problem, problems)}")
    chosen = problems[problem or loaded.problems[0].name]
    if chosen.director:
        raise InputError(
            f"{source}: '{chosen.name}' is play or search, which plan as they go: there is no plan to print."
        )

    from toyblocks.cli._understood import understood
    from toyblocks.vecgen.engine import Engine
    from toyblocks.vecgen.generation.episodes import planned_scene
    from toyblocks.world.facts import observe

    _note("\n".join(understood(chosen)))
    seed = experiment.seed if seed is None else seed
    scenes = experiment.execution.scenes_per_episode
    # As in a run, a scene that the planner gives up on is replaced by the next.
    for draw in range(scenes):
        [(scene, plan)] = Engine().run([planned_scene(chosen, experiment.physics, seed, 0, draw)])
        _note(f"start: {' '.join(map(str, observe(scene)))}")
        if not plan.failure:
            break
        _note(f"no plan for this scene: {plan.failure}")
    else:
        raise ToyBlocksError(f"no plan was found for '{chosen.name}' in {scenes} start scenes.")
    for planned in plan.steps:
        comment = f" ; {planned.reason}" if explain and planned.reason else ""
        print(planned.step.text(scene.names) + comment)


def _note(text: str) -> None:
    """Stdout holds the plan alone."""
    print(text, file=sys.stderr)
