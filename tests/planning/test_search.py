"""The task level, against breadth-first search in a model of its own."""

import os
import subprocess
import sys
from collections import deque

import numpy as np
import pytest

from toyblocks.planning.search import search
from toyblocks.planning.symbols import Goal
from toyblocks.tasks.goals import targets_in
from toyblocks.world.formulas import Or
from toyblocks.world.orientations import NAMES, TURNED

NAMES_OF_BLOCKS = "abcdef"


def random_supports(rng, count):
    supports, tops = {}, []
    for slot in rng.permutation(count).tolist():
        supports[slot] = tops.pop(rng.integers(len(tops))) if tops and rng.random() < 0.7 else -1
        tops.append(slot)
    return supports


def fewest_moves(start, end):
    seen, queue = {start: 0}, deque([start])
    while (state := queue.popleft()) != end:
        clear = [slot for slot in range(len(state)) if slot not in state]
        for moved in (state[:a] + (b,) + state[a + 1 :] for a in clear for b in [-1, *clear] if a != b):  # noqa: RUF005
            if moved not in seen:
                seen[moved] = seen[state] + 1
                queue.append(moved)
    return seen[end]


def planned(scene, goal):
    steps, _ = search(scene, [Goal(target, scene) for target in targets_in(scene, goal)])
    return [step.text(scene.names) for step in steps]


@pytest.mark.parametrize("seed", range(25))
def test_blocksworld_plans_are_legal_and_shortest(built, goal, seed):
    rng, names = np.random.default_rng(seed), NAMES_OF_BLOCKS
    start, end = random_supports(rng, 6), random_supports(rng, 6)
    scene = built(**{names[slot]: (0.5, 0.1 * slot) if on < 0 else names[on] for slot, on in start.items()})
    wanted = goal(
        *(f"on_table {names[slot]}" if on < 0 else f"on {names[slot]} {names[on]}" for slot, on in end.items())
    )
    steps, state = planned(scene, wanted), dict(start)
    for pick, place in zip(steps[::2], steps[1::2], strict=True):
        moved, onto = (names.find(word) for word in place[1:-1].split()[1:])
        assert pick == f"(pick {names[moved]})" and moved not in state.values()
        assert onto < 0 or onto not in [on for slot, on in state.items() if slot != moved]
        state[moved] = onto
    assert state == end
    assert len(steps) == 2 * fewest_moves(*(tuple(supports[slot] for slot in range(6)) for supports in (start, end)))


def test_every_orientation_is_at_most_three_turns_away(built, goal):
    lengths = []
    for name in NAMES:
        now = 0
        for step in (steps := planned(built(a=(0.5, 0)), goal(f"ori_of a {name}"))):
            now = TURNED[step[1:-1].split()[2]][now]
        assert NAMES[now] == name
        lengths.append(len(steps))
    assert np.bincount(lengths).tolist() == [1, 6, 11, 6]


def test_the_nearest_alternative_is_taken(built, goal):
    scene = built(a=(0.4, 0), b=(0.5, 0.1), c="b", d=(0.6, -0.1))
    assert planned(scene, Or((goal("on a b"), goal("on a d")))) == ["(pick a)", "(place a d)"]


def test_negations_are_goals_too(built, goal):
    scene = built(a=(0.4, 0), b="a", c=(0.6, 0.1), d=(0.6, 0.145))
    assert planned(scene, goal("not on b a")) == ["(pick b)", "(place b table)"]
    assert planned(scene, goal("not next_to c d")) == ["(pick c)", "(place c table)"]
    assert len(planned(scene, goal("not clear c", "not face_up d one"))) == 3


def test_a_block_that_is_right_but_askew_is_set_straight(built, goal):
    assert planned(built(a=(0.5, 0, 25, "o2")), goal("readable a")) == ["(pick a)", "(place a table)"]


def test_the_plan_is_the_same_in_every_process():
    command = [
        sys.executable,
        "-m",
        "toyblocks.cli",
        "plan",
        "a is on b and b is on c and a is readable and c is readable",
    ]
    runs = [
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, text=True, check=True)
        for seed in "12"
    ]
    assert runs[0].stdout == runs[1].stdout
    assert all(line.split()[0] in ("(pick", "(place", "(flip", "(rotate") for line in runs[0].stdout.splitlines())
    assert "(place a b)" in runs[0].stdout
