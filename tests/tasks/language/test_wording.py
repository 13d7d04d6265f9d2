import random
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from toyblocks.errors import InputError
from toyblocks.tasks.language.sentences import problem_from_sentence, says
from toyblocks.tasks.language.wording import describe, paraphrase
from toyblocks.tasks.spelling import block_names, spelling_goal
from toyblocks.world.blocks import COLOURS, GLYPHS, blocks_from_names
from toyblocks.world.formulas import And, Fact, Not, facts_in, renamed
from toyblocks.world.predicates import FACTS


@pytest.mark.parametrize(
    ("goal", "blocks", "text"),
    [
        ("(on block_red1 b12)", "block_red1 b12", "Put the red block on the A block."),
        (
            "(on_table 7) (readable k) (on red 7) (on k red) (readable 7)",
            "k red 7",
            "Stack the K block on the red block on the 7 block on the table, "
            "and make the K block and the 7 block readable.",
        ),
        ("(ori_of 7 o2)", "7", "Turn the 7 block so that face one points up and its digit to the front."),
        ("(not (on a b))", "a b", "Take the A block off the B block."),
        (
            "(in red red_bin) (in a red_bin) (in red_2 red_bin) (left_of a b)",
            "red red_2 a b - block red_bin - bin",
            "Put both red blocks and the A block in the red bin, and put the A block to the left of the B block.",
        ),
        ("(on_left u p) (readable p) (readable u)", "u p", "Spell UP from left to right."),
        ("(on a orange2)", "a orange1 orange2", "Put the A block on an orange block."),
        (
            "(on blue2 blue1) (face_up blue1 two)",
            "blue1 blue2",
            "Put a blue block on a second blue block, and turn the second blue block so that face two points up.",
        ),
        (
            "(or (on a b) (not (readable a)))",
            "a b",
            "Make sure that either the A block is on the B block, or the A block is not readable.",
        ),
    ],
)
def test_task_text_calls_blocks_by_their_looks(problem, goal, blocks, text):
    made = problem(goal, blocks=blocks)
    assert describe(made.goal, made.blocks) == text


def test_task_text_presupposes_only_what_is_true_of_the_start(built, goal):
    wanted = goal("not on a b", "on a c")
    stacked = built(b=(0.5, 0), a="b", c=(0.5, 0.1))
    apart = built(b=(0.5, 0), a=(0.4, 0), c=(0.5, 0.1))
    assert describe(wanted, stacked.blocks, stacked).startswith("Take the A block off the B block, and")
    assert describe(wanted, apart.blocks, apart).startswith("Make sure that the A block is not on the B block, and")


def every_fact():
    for predicate in FACTS.values():
        values = {"block": iter(["red", "k"]), "region": iter(["blue_bin"]), "face": iter(["five"])}
        if predicate.in_goals:
            args = (next(values.get(kind, iter(["o7"]))) for kind in predicate.arguments)
            yield Fact(predicate.name, tuple(args))


@pytest.mark.parametrize("held_out", [False, True])
@pytest.mark.parametrize("fact", list(every_fact()), ids=str)
def test_every_paraphrase_of_a_fact_reads_back_as_that_fact(fact, held_out):
    blocks = blocks_from_names(["red", "k", "7"])
    rng = np.random.default_rng(0)
    for goal in (fact, Not(fact)):
        texts = {paraphrase(goal, blocks, rng, held_out) for _ in range(40)}
        assert len(texts) > 3
        for text in texts:
            assert says(text, goal, blocks), text
            assert not says(text, Not(goal), blocks), text


@pytest.mark.parametrize("layout", ["row", "tower"])
@pytest.mark.parametrize("word", ["cat", "ball", "on", "level"])
def test_every_paraphrase_of_a_spelt_word_reads_back(word, layout):
    names = block_names(word)
    goal = spelling_goal(names, layout, blocks_from_names(names))
    rng = np.random.default_rng(0)
    for held_out in [False, True] * 10:
        text = paraphrase(goal, blocks_from_names(names), rng, held_out)
        assert says(text, problem_from_sentence(text).goal, blocks_from_names(names)), text
        assert says(text, goal, blocks_from_names(names)), text


def test_held_out_paraphrases_are_never_drawn_for_training():
    blocks = blocks_from_names(["red", "k"])
    goal = Fact("on", ("k", "red"))
    rng = np.random.default_rng(0)
    seen = {paraphrase(goal, blocks, rng) for _ in range(3000)}
    held_out = {paraphrase(goal, blocks, rng, held_out=True) for _ in range(1000)}
    assert len(seen) > 200 and len(held_out) > 30 and not seen & held_out


def test_a_reversed_text_does_not_say_the_goal_and_one_of_format_1_does():
    blocks = blocks_from_names(["red", "k"])
    assert not says("Put the K block on the red block.", Fact("on", ("red", "k")), blocks)
    assert says("Take the K block off the table.", Not(Fact("on_table", ("k",))), blocks)


def true(formula, facts):
    if isinstance(formula, Fact):
        return formula in facts
    if isinstance(formula, Not):
        return not true(formula.part, facts)
    return (all if isinstance(formula, And) else any)(true(part, facts) for part in formula.parts)


def equivalent(first, second):
    facts, rng = sorted({*facts_in(first), *facts_in(second)}), random.Random(0)
    worlds = [{fact for fact in facts if rng.random() < share} for share in (0.2, 0.5, 0.8) for _ in range(80)]
    return all(true(first, world) == true(second, world) for world in worlds)


TWINS = ["block_blue1", "block_blue2", "blue"]


@settings(max_examples=300)
@given(st.data())
def test_task_text_reads_back_as_the_same_goal(problem, formulas, data):
    names = data.draw(st.sampled_from([["a", "i", "block_8", "orange", "b12"], [*TWINS, "1", "o"]]))
    try:
        made = problem(data.draw(formulas(names, size=12)), blocks=" ".join(names))
    except InputError:
        reject()
    rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
    texts = [describe(made.goal, made.blocks), paraphrase(made.goal, made.blocks, rng, data.draw(st.booleans()))]
    assert all(says(text, made.goal, made.blocks) for text in texts), texts
    found = problem_from_sentence(data.draw(st.sampled_from(texts)), names)
    assert found.blocks == made.blocks
    # Words cannot tell look-alikes apart.
    swaps = (dict(zip(TWINS, order, strict=True)) for order in permutations(TWINS))
    assert any(equivalent(renamed(found.goal, swap), made.goal) for swap in swaps)


@pytest.mark.parametrize("name", [*GLYPHS.lower(), *COLOURS])
def test_task_text_about_any_look_needs_no_list_of_blocks(problem, name):
    made = problem(f"(on {name} {name}_2) (face_up {name} five)", blocks=f"{name} {name}_2")
    found = problem_from_sentence(describe(made.goal, made.blocks))
    assert (found.goal, found.blocks) == (made.goal, made.blocks)


def test_a_tower_is_said_as_spelling_only_if_it_makes_a_word():
    def text(sentence):
        problem = problem_from_sentence(sentence)
        return describe(problem.goal, problem.blocks)

    assert "spell" in text("spell cat in a tower").lower()
    assert "spell" not in text("spell xqk in a tower").lower()
