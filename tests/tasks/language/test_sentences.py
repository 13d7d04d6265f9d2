import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toyblocks.errors import InputError
from toyblocks.tasks.language.sentences import problem_from_sentence
from toyblocks.tasks.language.wording import describe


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
        ("push pink to cyan", "(next_to pink cyan)"),
        ("slide the pink cube close to the cyan cube", "(next_to pink cyan)"),
        ("push a to b and c to d", "(and (next_to a b) (next_to c d))"),
        ("push red and green together", "(next_to red green)"),
        ("red and green are next to each other", "(next_to red green)"),
        ("separate red from green", "(not (next_to red green))"),
        ("move red away from green and blue", "(and (not (next_to red green)) (not (next_to red blue)))"),
        ("Could you put red on green, please?", "(on red green)"),
        ("the aim is that red should be on green", "(on red green)"),
        ("I want the red block to be on the green block", "(on red green)"),
        ("First put a on b. Next, put c on it.", "(and (on a b) (on c a))"),
        ("put a on b and make them readable", "(and (on a b) (readable a) (readable b))"),
        ("Pick up red. Put it down on green.", "(on red green)"),
        ("pick red up and place on green", "(on red green)"),
        ("lift red onto green", "(on red green)"),
        ("take red down onto green", "(on red green)"),
        ("lift red back onto green", "(on red green)"),
        ("Use the gripper to gently put red on green", "(on red green)"),
        ("pick up red and release it in the blue bin", "(in red blue_bin)"),
        ("put the red block away in the blue bin", "(in red blue_bin)"),
        ("put 2 red blocks in the blue bin", "(and (in red blue_bin) (in red_2 blue_bin))"),
        ("put red right behind green", "(on_back red green)"),
        ("put red right of green", "(right_of red green)"),
        ("move red to the front of green", "(in_front_of red green)"),
        ("put red at the back of green", "(behind red green)"),
        ("get red behind green and put blue on it", "(and (behind red green) (on blue red))"),
        ("cover red with green", "(on green red)"),
        ("clear the top of red", "(clear red)"),
        ("don't put anything on red", "(clear red)"),
        ("put a block on red", "(not (clear red))"),
        ("put one cube on red", "(not (clear red))"),
        ("put A block on red", "(on a red)"),
        ("put block a on block one", "(on a 1)"),
        ("put red on another block", "(not (on_table red))"),
        ("turn a over so that it is readable", "(readable a)"),
        ("rotate red until face two points up", "(face_up red two)"),
        ("put a on the table next to b", "(and (on_table a) (next_to a b))"),
        ("move red to the left of green", "(left_of red green)"),
        ("push red to the right-hand side of green", "(right_of red green)"),
        ("red is in front of green and blue is behind green", "(and (in_front_of red green) (behind blue green))"),
        ("put red directly to the left of green", "(on_left red green)"),
        ("put red right next to green", "(next_to red green)"),
        ("put red against the back side of green", "(on_back red green)"),
        ("drop the red cube into the blue box", "(in red blue_bin)"),
        ("slide red onto the green mat", "(in red green_zone)"),
        ("put the red and green blocks in the blue bin", "(and (in red blue_bin) (in green blue_bin))"),
        ("put both red blocks in the red bin", "(and (in red red_bin) (in red_2 red_bin))"),
        ("put a in the red bin or the blue zone", "(or (in a red_bin) (in a blue_zone))"),
        ("turn a to orientation o2", "(ori_of a o2)"),
        ("flip red to face two up", "(face_up red two)"),
        ("stack red, green and blue from bottom to top", "(and (on blue green) (on green red))"),
        ("Build a tower of a, b and c, from the top down", "(and (on a b) (on b c))"),
        ("make a row of red, green, blue from left to right", "(and (on_left red green) (on_left green blue))"),
        ("put the block with the letter A on the block labelled 7", "(on a 7)"),
        ("put the red wooden block directly above the green toy block", "(on red green)"),
        ("spell UP", "(and (on_left u p) (readable u) (readable p))"),
        ("Spell the word 'up' as a tower", "(and (on u p) (on_table p) (readable u) (readable p))"),
    ],
)
def test_what_people_type_is_understood(text, goal):
    assert str(problem_from_sentence(text).goal) == goal


@pytest.mark.parametrize(
    ("text", "start", "goal"),
    [
        ("take a off b and put it on c", "(on a b)", "(and (not (on a b)) (on a c))"),
        ("move a from b onto c", "(on a b)", "(and (not (on a b)) (on a c))"),
        ("remove the red block on the green block", "(on red green)", "(not (on red green))"),
        ("unstack a on b and c on d", "(on a b) (on c d)", "(and (not (on a b)) (not (on c d)))"),
        ("pick up red from the table and put it on green", "(on_table red)", "(on red green)"),
        ("grab the red block next to a and put it on b", "(next_to red a)", "(on red b)"),
        ("put the red block that is on the green block on the blue block", "(on red green)", "(on red blue)"),
        ("pick up the red block to the left of a and put it on b", "(left_of red a)", "(on red b)"),
        ("take the red block close to a and put it in the blue bin", "(next_to red a)", "(in red blue_bin)"),
        ("get the red block behind a, then put it on b", "(behind red a)", "(on red b)"),
        ("put a on the red block that is on the green block", "(on red green)", "(on a red)"),
        ("take red out of the blue bin", "(in red blue_bin)", "(not (in red blue_bin))"),
        (
            "move red from the blue bin to the red bin",
            "(in red blue_bin)",
            "(and (not (in red blue_bin)) (in red red_bin))",
        ),
        ("a is not on b and a is on c", "", "(and (not (on a b)) (on a c))"),
        ("take b off a and put something on a", "(on b a)", "(and (not (on b a)) (not (clear a)))"),
    ],
)
def test_the_start_has_what_the_sentence_presupposes(text, start, goal):
    problem = problem_from_sentence(text)
    assert (" ".join(map(str, problem.init)), str(problem.goal)) == (start, goal)


def test_all_blocks_are_those_of_the_list():
    problem = problem_from_sentence("put all the red blocks in the red bin", ["red", "a", "red_2"])
    assert str(problem.goal) == "(and (in red red_bin) (in red_2 red_bin))"
    assert [(region.name, region.kind) for region in problem.regions] == [("red_bin", "bin")]
    problem = problem_from_sentence("put every block to the left of a", ["red", "a", "b"])
    assert str(problem.goal) == "(and (left_of red a) (left_of b a))"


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
        ("put the block on red", [], "which block"),
        ("put one on red", [], "which block"),
        ("put a block next to red", [], "which block"),
        ("A block is on red", [], "two ways"),
        ("stack red, green and blue", [], "in which order"),
        ("stack all blocks from bottom to top", ["a", "b", "c"], "cannot read the part"),
        ("stack red or green from bottom to top", [], "cannot read the part"),
        ("move red directly above green", [], "two ways"),
        ("put the small red block on green", [], "not by size"),
        ("put it on red", [], "what is 'it'"),
        ("put the red blocks in the red bin", [], "which are 'the red blocks'"),
        ("put red in the bin", [], "which bin"),
        ("put red on the blue bin", [], "nothing can stand on a bin"),
        ("pick up the red cube", [], "holding a block is no goal"),
        ("pick up the red cube on the table", [], "holding a block is no goal"),
        ("pick up the red cube on the green cube", [], "holding a block is no goal"),
        ("lift red from the table", [], "holding a block is no goal"),
        ("pick up red and put green on blue", [], "holding a block is no goal"),
        ("slide red below green", [], "stays on the table"),
        ("push red above green", [], "stays on the table"),
        ("push red into the blue bin", [], "stays on the table"),
        ("move red above green", [], "two ways"),
        ("move red to green", [], "two ways"),
        ("put the red block on the green block on the blue block", [], "two ways"),
        ("the red block on the green block is on the blue block", [], "cannot read the part"),
        ("a is not next to b and c", [], "two ways"),
        ("don't put a on b and c on d", [], "cannot read the part"),
        ("push red forward", [], "how the blocks end up"),
        ("rotate the red block", [], "how the blocks end up"),
        ("flip red on the table", [], "how the blocks end up"),
        ("put the red moon on the bowl", [], "'moon'. There are"),
        ("put red on the plate", [], "'plate'. Blocks go in a bin or on a mat"),
        ("pick up the red block to the left of green", [], "holding a block is no goal"),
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


def test_a_goal_is_judged_with_the_faces_that_bear_glyphs():
    sentence = "the A block is readable and face four of the A block is up"
    with pytest.raises(InputError):
        problem_from_sentence(sentence)
    assert problem_from_sentence(sentence, glyph_faces="all").glyph_faces == "all"
