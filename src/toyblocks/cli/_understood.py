"""Telling the user how a goal was read, so that a misreading is seen before any data is made."""

import sys
from collections.abc import Sequence
from textwrap import shorten

from toyblocks.tasks.language.wording import describe
from toyblocks.tasks.problem import Problem

MOST_GOALS = 5  # of a folder of PDDL files, the first few show how they are read
LONGEST_LINE = 400  # characters; quantifiers can make a goal of thousands


def understood(problem: Problem) -> list[str]:
    """Lines with the problem's name, what it says of the start, its goal in PDDL, and its task text."""
    lines = [f"problem: {problem.name}"]
    if problem.init:
        lines.append(f"init: {' '.join(map(str, problem.init))}")
    return [*lines, f"goal: {problem.goal}", f"task: {problem.task or describe(problem.goal, problem.blocks)}"]


def print_written_goals(problems: Sequence[Problem]) -> None:
    """On stderr, for the problems that come from sentences and PDDL files. A generator's are not the user's words."""
    written = [problem for problem in problems if problem.origin.goal]
    for problem in written[:MOST_GOALS]:
        for line in understood(problem):
            print(shorten(line, LONGEST_LINE, placeholder=" ..."), file=sys.stderr)
    if len(written) > MOST_GOALS:
        print(f"and {len(written) - MOST_GOALS} more: `toyblocks plan --problem NAME` shows each.", file=sys.stderr)
