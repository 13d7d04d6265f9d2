from dataclasses import replace
from itertools import permutations

import pytest
from pydantic import ValidationError

from toyblocks.tasks.generators.glyphs import POOLS
from toyblocks.tasks.generators.spell import Spell
from toyblocks.tasks.generators.words import WORDS
from toyblocks.tasks.spelling import block_names, spelling_goal, spelt_word
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.facts import holds
from toyblocks.world.formulas import And, Fact, blocks_in, facts_in


def word_of(problem):
    names, _ = spelt_word(problem.goal, problem.blocks)
    return "".join(name[0] for name in names)


def test_held_out_words_and_glyphs_are_never_in_training():
    assert not set(WORDS["train"]) & set(WORDS["validation"])
    assert set("".join(WORDS["train"]).upper()) <= set(POOLS["train"])
    for words in WORDS.values():
        assert len(set(words)) == len(words) and set(map(len, words)) == {3, 4, 5, 6}


@pytest.mark.parametrize("split", WORDS)
def test_spell_draws_words_of_its_split_among_other_glyphs(expanded, split):
    drawn = expanded({"generator": "spell", "problems": 30, "split": split, "length": [4, 6]})
    words = set(map(word_of, drawn))
    assert words <= set(WORDS[split]) and set(map(len, words)) == {4, 5, 6}
    for problem in drawn:
        others = [block.glyph for block in problem.blocks if block.name not in blocks_in(problem.goal)]
        assert others and set(others).isdisjoint(word_of(problem).upper())


def test_given_words_each_get_a_problem(expanded):
    assert list(map(word_of, expanded({"generator": "spell", "words": ["Cat", "r2d2"]}))) == ["cat", "r2d2"]
    assert list(map(word_of, expanded({"generator": "spell", "words": "ab, cd", "problems": 3}))) == ["ab", "cd", "ab"]


@pytest.mark.parametrize("layout", ["row", "tower"])
def test_a_word_is_spelt_exactly_when_it_reads_so_whichever_twin_comes_first(built, layout):
    names = block_names("noon")
    goal = spelling_goal(names, layout, blocks_from_names(names))
    assert spelt_word(goal, blocks_from_names(names))[1] == layout
    for order in permutations(names):
        scene = built(**{name: (0.5, 0.044 * place, 0, "o2") for place, name in enumerate(order)})
        if layout == "tower":
            scene.poses[:, :3] = [(0.5, 0, 0.14 - 0.04 * place) for place in range(4)]
        assert holds(goal, scene) == ("".join(name[0] for name in order) == "noon")


def test_other_goals_spell_no_word():
    blocks = blocks_from_names(["a", "b", "a_2"])
    whole = spelling_goal(["a", "b"], "row", blocks[:2])
    assert spelt_word(whole, blocks[:2]) == (["a", "b"], "row")
    assert spelt_word(whole, blocks) is None  # it wants one A in particular
    assert spelt_word(replace(whole, parts=whole.parts[:-1]), blocks[:2]) is None
    assert spelt_word(And((*whole.parts, Fact("clear", ("a",)))), blocks[:2]) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"words": ["café"]}, "can't be spelt"),
        ({"words": ["a"]}, "can't be spelt"),
        ({"words": ["mississippi"]}, "repeats its letters too often"),
        ({"words": ["cat"], "length": 4}, "either it or 'words'"),
    ],
)
def test_words_that_cannot_be_spelt_are_refused(expanded, options, message):
    with pytest.raises(ValidationError, match=message):
        expanded({"generator": "spell", **options})


@pytest.mark.parametrize("into", ["bin", "zone"])
def test_sort_sends_every_block_that_has_a_region_of_its_colour_there(expanded, into):
    for problem in expanded({"generator": "sort", "into": into, "problems": 20}):
        assert {region.kind for region in problem.regions} == {into}
        matching = {(b.name, r.name) for b in problem.blocks for r in problem.regions if b.colour == r.colour}
        assert {fact.args for fact in facts_in(problem.goal)} == matching
        assert len(matching) < len(problem.blocks)


def test_arrange_uses_every_direction_and_none_holds_at_the_start(expanded, starts):
    drawn = starts(expanded({"generator": "arrange", "problems": 20}))
    names = {fact.name for problem, _ in drawn for fact in facts_in(problem.goal)}
    assert names == {"left_of", "right_of", "in_front_of", "behind"}
    assert not any(holds(fact, scene, strict=False) for problem, scene in drawn for fact in facts_in(problem.goal))


@pytest.mark.parametrize(
    "entry",
    [
        {"generator": "spell", "words": []},
        {"generator": "spell", "words": " , "},
        {"generator": "stack", "region": []},
        {"goal": "a is on b", "region": []},
        {"generator": "stack", "kinds": []},
        {"generator": "arrange", "directions": []},
    ],
)
def test_an_empty_list_is_refused(expanded, entry):
    with pytest.raises(ValidationError, match=r"at least (one|1)"):
        expanded(entry)


def test_stored_options_without_words_or_region_can_be_read_again():
    assert Spell.model_validate(Spell().model_dump(mode="json")) == Spell()
