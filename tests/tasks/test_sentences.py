import random
from itertools import permutations

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from toyblocks.errors import InputError
from toyblocks.tasks.language.phrases import PHRASES
from toyblocks.tasks.language.sentences import problem_from_sentence
from toyblocks.tasks.language.wording import describe
from toyblocks.world.blocks import COLOURS, GLYPHS
from toyblocks.world.formulas import SIGNATURES, And, Fact, Not, facts_in, renamed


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
        ("(not (or (on a b) (clear a)))", "a b", "Take the A block off the B block, and put something on the A block."),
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


def test_every_goal_fact_has_a_phrase():
    assert set(PHRASES) == set(SIGNATURES) - {"holding"}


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
    found = problem_from_sentence(describe(made.goal, made.blocks), names)
    assert found.blocks == made.blocks
    # Words cannot tell look-alikes apart.
    swaps = (dict(zip(TWINS, order, strict=True)) for order in permutations(TWINS))
    assert any(equivalent(renamed(found.goal, swap), made.goal) for swap in swaps)


@pytest.mark.parametrize("name", [*GLYPHS.lower(), *COLOURS])
def test_task_text_about_any_look_needs_no_list_of_blocks(problem, name):
    made = problem(f"(on {name} {name}_2) (face_up {name} five)", blocks=f"{name} {name}_2")
    found = problem_from_sentence(describe(made.goal, made.blocks))
    assert (found.goal, found.blocks) == (made.goal, made.blocks)


@pytest.mark.parametrize(
    ("text", "goal"),
    [
        ("the red block is on the green block", "(on red green)"),
        ("PUT RED ON GREEN!", "(on red green)"),
        ("red\xa0on\u200b green", "(on red green)"),
        ("Please pick up the gray cube and place it on top of the green one.", "(on grey green)"),
        ("put a red block onto block \u201cA\u201d", "(on red a)"),
        ("stack the A block on the 7", "(on a 7)"),
        ("stack the letter A on the number seven", "(on a 7)"),
        ("Stack a on b on c.", "(and (on a b) (on b c))"),
        ("a on b, which is on the table", "(and (on a b) (on_table b))"),
        ("put a on b and c on d", "(and (on a b) (on c d))"),
        ("a on b, then c on a", "(and (on a b) (on c a))"),
        ("a on b\nc on a", "(and (on a b) (on c a))"),
        ("stack a on b\non c", "(and (on a b) (on b c))"),
        ("red is under block-green2", "(on block_green2 red)"),
        ("unstack a from b", "(not (on a b))"),
        ("don\u2019t put a on b", "(not (on a b))"),
        ("take a off b and put it on c", "(and (not (on a b)) (on a c))"),
        ("move a to the table", "(on_table a)"),
        ("nothing is on red", "(clear red)"),
        ("put m on red or yellow", "(or (on m red) (on m yellow))"),
        ("m is not on red or yellow", "(not (or (on m red) (on m yellow)))"),
        ("either red or green is on a", "(or (on red a) (on green a))"),
        ("(a on b and b on c) or c on a", "(or (and (on a b) (on b c)) (on c a))"),
        ("make a, b and c readable", "(and (readable a) (readable b) (readable c))"),
        ("a is on b and is readable", "(and (on a b) (readable a))"),
        ("put a on b with its letter facing the camera", "(and (on a b) (face_front a five))"),
        ("face 2 of red is up", "(face_up red two)"),
        ("a is in orientation o2", "(ori_of a o2)"),
        ("push red beside green", "(next_to red green)"),
    ],
)
def test_what_people_type_is_understood(text, goal):
    assert str(problem_from_sentence(text).goal) == goal


def test_the_scene_has_the_blocks_given_or_else_those_needed():
    assert [block.name for block in problem_from_sentence("a on red", ["Red", "7", "A"]).blocks] == ["red", "7", "a"]
    assert len(problem_from_sentence("a on red").blocks) == 2
    assert len(problem_from_sentence("red is on the table").blocks) == 2  # one to start on


@pytest.mark.parametrize(
    ("text", "blocks", "message"),
    [
        ("put rde on green", [], "'rde'. Did you mean 'red'"),
        ("put the maroon block on green", [], "'maroon'.*one of: red, green"),
        ("put red on blue", ["red", "green"], "'blue' is an unknown block"),
        ("put the blue block on a", ["blue1", "blue2", "a"], "could be blue1 or blue2"),
        ("a on b", ["a", "b", "A"], "listed twice"),
        ("flip a left", [], "how the blocks end up"),
        ("stack a b c", [], "cannot read the part 'a b c'"),
        ("move a from b onto c", [], "cannot read the part"),
        ("a is not on b or on c", [], "cannot read the part"),
        ("a on b and c on d or e on f", [], "two ways"),
        ("(a on b", [], "is missing"),
        ("a on b on a", [], "cycle"),
        ("a has face one up and face two to the front", [], "opposite"),
        ("a is in orientation 25", [], "o1 to o24"),
        (" on ".join("abcdefghijklmnopq"), [], "limit is 16"),
        ("", [], "asks for nothing"),
        ("(" * 5000, [], "nested too deeply"),
        ("a on b. " * 5000, [], "longer than the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_sentence_is_refused_with_the_cause(text, blocks, message):
    with pytest.raises(InputError, match=f"^goal .*{message}"):
        problem_from_sentence(text, blocks)


WORDS = "a a b red the block on on and or not either both it ( ) , . with table clear readable next to face one up"
WORDS += " front of second another nothing under off {0} {up} in o2 its letter b12 an \xe9"


@settings(max_examples=500)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=10).map(" ".join) | st.text(max_size=20))
def test_any_words_are_read_or_refused(text):
    try:
        found = problem_from_sentence(text)
    except InputError as refusal:
        assert str(refusal).startswith("goal ")
    else:
        assert describe(found.goal, found.blocks).endswith(".")
