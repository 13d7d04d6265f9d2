from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toyblocks.errors import InputError
from toyblocks.tasks.checks import check_problem
from toyblocks.tasks.goals import MAX_ALTERNATIVES, Impossible, alternatives
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.facts import holds
from toyblocks.world.formulas import And, Fact, Not, facts_in
from toyblocks.world.orientations import FACE_FRONT, FACE_UP

NAMES = "abcd"
SIXTEEN = " ".join("abcdefghijklmnop")


def arrangements():
    """Every way of stacking four blocks, as what is under each."""
    for supports in product([None, *NAMES], repeat=4):
        under = dict(zip(NAMES, supports, strict=True))
        floors = list(NAMES)
        for _ in NAMES:
            floors = [under.get(name) for name in floors]
        if not any(floors) and all(supports.count(name) <= 1 for name in NAMES):
            yield under


ARRANGEMENTS = list(arrangements())


def true(formula, under, turn=0):
    if isinstance(formula, Not):
        return not true(formula.part, under, turn)
    if not isinstance(formula, Fact):
        return (all if isinstance(formula, And) else any)(true(part, under, turn) for part in formula.parts)
    block, last = formula.args[0], formula.args[-1]
    return {
        "on": under[block] == last,
        "on_table": under[block] is None,
        "clear": block not in under.values(),
        "ori_of": last == f"o{turn + 1}",
        "face_up": FACE_UP[turn] == last,
        "face_front": FACE_FRONT[turn] == last,
        "readable": turn == 1,
    }[formula.name]


def targets(goal):
    try:
        return alternatives(goal, blocks_from_names(NAMES), rules=1)
    except Impossible:
        return ()


@settings(max_examples=200)
@given(st.data())
def test_alternatives_cover_exactly_the_stacks_in_which_the_goal_is_true(formulas, data):
    assert len(ARRANGEMENTS) == 73
    goal = data.draw(formulas(NAMES, ("on", "on_table", "clear")))
    ways = [And((*target.facts, *map(Not, target.absent))) for target in targets(goal)]
    assert all(any(true(way, under) for under in ARRANGEMENTS) for way in ways)
    assert all(fact.name == "on" for target in targets(goal) for fact in target.absent)
    for under in ARRANGEMENTS:
        assert any(true(way, under) for way in ways) == true(goal, under)


@given(st.data())
def test_alternatives_cover_exactly_the_orientations_in_which_the_goal_is_true(formulas, data):
    goal = data.draw(formulas("a", ("ori_of", "face_up", "face_front", "readable")))
    allowed = {turn for target in targets(goal) for turn in target.orientations["a"]}
    assert allowed == {turn for turn in range(24) if true(goal, ARRANGEMENTS[0], turn)}


def test_only_facts_about_the_front_ask_for_a_square_block(problem):
    made = problem("(and (readable a) (face_up b one) (not (ori_of c o2)) (next_to a b) (not (next_to a c)))")
    (target,) = alternatives(made.goal, made.blocks, rules=2)
    assert target.unhidden == {"a"}
    assert target.square == {"a"}
    assert (target.relations, target.unwanted) == ((Fact("next_to", ("a", "b")),), (Fact("next_to", ("a", "c")),))
    assert [len(target.orientations[name]) for name in "abc"] == [1, 4, 23]


def test_a_goal_with_a_vast_number_of_ways_gives_the_first_few(problem):
    made = problem(" ".join(f"(not (clear {name}))" for name in "abcdefghijkl"), blocks=SIXTEEN)
    assert len(alternatives(made.goal, made.blocks)) == MAX_ALTERNATIVES


@pytest.mark.parametrize(
    ("goal", "init", "blocks", "message"),
    [
        ("(on a b) (on b c) (on c a)", "", "a b c", "line 4: .*cycle"),
        ("(on a c) (on b c)", "", "a b c", "only one block fits on c"),
        ("(on a b) (on_table a)", "", "a b", "a stands in one place"),
        ("(on a a)", "", "a b", "two different blocks"),
        ("(face_up a one) (face_front a two)", "", "a", "opposite"),
        ("(readable a) (ori_of a o3)", "", "a", "none of the 24 orientations of a"),
        ("(readable red)", "", "red", "red is a colour block"),
        ("(next_to a b) (not (next_to b a))", "", "a b", "contradict"),
        ("(next_to a b) (on b c)", "", "a b c", "on the table only"),
        ("(next_to a b) (next_to b c) (next_to c a)", "", "a b c", "ring"),
        (" ".join(f"(next_to a {name})" for name in "bcdef"), "", SIXTEEN, "more blocks than it has sides"),
        ("(left_of a b) (left_of b c) (right_of a c)", "", "a b c d", "no order from left to right"),
        ("(behind a b) (on a c) (on c b)", "", "a b c", "no order from back to front"),
        ("(not (left_of a b)) (not (right_of a b))", "", "a b", "no order"),
        ("(on_front a b) (left_of a b)", "", "a b", "no order"),
        ("(on_left a b) (on_right a b)", "", "a b", "no order"),
        ("(on_left a c) (on_left b c)", "", "a b c", "in each other's place"),
        ("(next_to a b) (left_of a c) (left_of c b)", "", "a b c", "no order"),
        ("(or (and (on a b) (on b a)) (on c c))", "", "a b c", "cannot be reached"),
        ("(not (clear a))", "", "a", "no block or option left"),
        (" ".join(f"(not (clear {name}))" for name in SIXTEEN.split()), "", SIXTEEN, "too many cases"),
        ("(on b c)", "(on a b) (clear b)", "a b c", r"line 3: .*:init: \(on a b\) and \(clear b\)"),
        ("(on a b)", "(on a b)", "a b", "already true"),
        ("(on_table a)", "(clear b)", "a b", "already true"),
        ("(or (clear a) (clear b))", "", "a b", "already true"),
        ("(face_up a one)", "(ori_of a o2)", "a", "already true"),
        ("(on a b)", "", SIXTEEN + " q", "line 2: 17 blocks .* limit is 16"),
    ],
    ids=lambda value: value[:30],
)
def test_a_problem_that_cannot_work_is_refused_with_the_cause(problem, goal, init, blocks, message):
    with pytest.raises(InputError, match=message):
        problem(goal, init, blocks)


def tower(height):
    names = SIXTEEN.split()
    return " ".join(f"(on {names[level]} {names[level + 1]})" for level in range(height - 1))


def test_towers_of_ten_are_the_limit_at_the_default_physics(problem):
    check_problem(problem(tower(10), blocks=SIXTEEN), PhysicsSettings())
    with pytest.raises(InputError, match=r"line 4: .*tower of 11 blocks.*more than 10 is out of reach"):
        check_problem(problem(tower(11), blocks=SIXTEEN), PhysicsSettings())
    with pytest.raises(InputError, match=r"line 3: .*tower of 11 blocks"):
        check_problem(problem("(on_table a)", tower(11), SIXTEEN), PhysicsSettings())


def test_the_limit_follows_the_ranges_and_a_short_alternative_is_enough(problem):
    check_problem(problem(tower(16), blocks=SIXTEEN, more=";block_size_range = [0.02, 0.03]"), PhysicsSettings())
    check_problem(problem(f"(or (and {tower(12)}) (on p a))", blocks=SIXTEEN), PhysicsSettings())
    with pytest.raises(InputError, match="more than 8 is out of reach"):
        check_problem(problem(tower(9), blocks=SIXTEEN), PhysicsSettings(block_size=0.06))


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        (["on_front b a", "readable a"], "would hide one that must be readable"),
        (["next_to a b", "next_to a c", "next_to a d", "readable a", "readable b", "readable c", "readable d"], "hide"),
        (["in a red_bin", "in a blue_bin"], "a is in one place"),
        (["in a red_bin", "not in b red_bin", "on a c", "on c b"], "a stack or a row is in one place"),
        (["holding a", "holding b"], "the gripper holds one block"),
        (["in a red_bin", "holding a"], "at rest"),
    ],
)
def test_hidden_glyphs_and_blocks_in_two_places_are_impossible(goal, facts, message):
    with pytest.raises(Impossible, match=message):
        alternatives(goal(*facts), blocks_from_names(NAMES), rules=2)


def test_a_block_in_front_of_a_tower_hides_only_its_own_level(goal):
    assert alternatives(goal("on_front b a", "on c a", "readable c"), blocks_from_names(NAMES), rules=2)


@settings(max_examples=60)
@given(st.data())
def test_the_cells_of_a_target_make_its_rows_true_on_a_real_table(built, formulas, data):
    touching = ("next_to", "on_left", "on_right", "on_front", "on_back")
    parts = data.draw(st.lists(formulas(NAMES, touching, size=1), min_size=1, max_size=3))
    named = sorted({name for fact in facts_in(And(tuple(parts))) for name in fact.args})
    goal = And((*parts, Fact("readable", (data.draw(st.sampled_from(named)),))))
    try:
        found = alternatives(goal, blocks_from_names(NAMES), rules=2)
    except Impossible:
        return
    for target in found:
        if sum(cell == (0, 0) for cell in target.cells.values()) == 1:  # one group
            cells = {name: target.cells.get(name, (-5, 3 * slot)) for slot, name in enumerate(NAMES)}
            scene = built(**{name: (0.6 + 0.044 * x, 0.044 * y, 0, "o2") for name, (x, y) in cells.items()})
            assert holds(goal, replace(scene, rules=2))
