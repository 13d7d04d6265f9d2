import pytest
from hypothesis import given
from hypothesis import strategies as st

from toyblocks.render.look.swaps import swap_blocks, swapped_for_goal
from toyblocks.tasks.generators.glyphs import POOLS
from toyblocks.tasks.spelling import block_names, spelling_goal
from toyblocks.world.blocks import COLOURS, blocks_from_names
from toyblocks.world.formulas import Fact
from toyblocks.world.glyphs import glyph_readable, glyph_to_front
from toyblocks.world.regions import Region


@given(st.data(), st.sampled_from(list(POOLS)), st.sampled_from(["one", "two", "all"]), st.integers(0, 1000))
def test_a_swap_keeps_names_pools_and_readability_true(data, split, faces, seed):
    words = st.sampled_from([*POOLS[split].lower(), *COLOURS])
    names = st.builds(str.format, st.sampled_from(["{}", "block_{}", "{}_2", "cube_{}_3"]), words)
    before = blocks_from_names(data.draw(st.lists(names, min_size=1, max_size=16, unique=True)))
    after = swap_blocks(before, split, (seed,), glyphs=True, colours=True, glyph_faces=faces)
    assert blocks_from_names([block.name for block in after]) == after
    assert len({block.name for block in after}) == len(before)
    looks = {((old.glyph, old.colour), (new.glyph, new.colour)) for old, new in zip(before, after, strict=True)}
    assert len(looks) == len({old for old, _ in looks}) == len({new for _, new in looks})
    for old, new in zip(before, after, strict=True):
        assert new.glyph in POOLS[split] and bool(new.glyph) == bool(old.glyph)
        assert glyph_readable(new, faces) == glyph_readable(old, faces)
        assert glyph_to_front(new, faces) == glyph_to_front(old, faces)


def test_only_what_is_asked_for_is_swapped():
    blocks = blocks_from_names(["block_c", "gray", "b12"])
    glyphs = [swap_blocks(blocks, "train", (seed,), glyphs=True, colours=False) for seed in range(20)]
    colours = [swap_blocks(blocks, "train", (seed,), glyphs=False, colours=True) for seed in range(20)]
    assert [len({swap[slot] for swap in glyphs}) > 5 for slot in range(3)] == [True, False, True]
    assert [len({swap[slot] for swap in colours}) > 5 for slot in range(3)] == [False, True, False]
    assert {swap[2].name for swap in glyphs} == {"b12"}
    assert swap_blocks(blocks, "train", (0,), glyphs=False, colours=False) == blocks


@pytest.mark.parametrize(
    ("word", "layout", "is_spelling", "kept"),
    [
        ("cat", "row", False, True),
        ("toot", "tower", False, True),
        ("tq7", "tower", True, True),
        ("tq7", "tower", False, False),
    ],
)
def test_a_spelt_word_keeps_its_letters_and_no_other_block_gets_them(make_scene, word, layout, is_spelling, kept):
    names = block_names(word)
    scene = make_scene({name: [0, 0, 0] for name in [*names, "d", "e"]})
    goal = spelling_goal(names, layout, scene.blocks)
    options = {"glyphs": True, "colours": True, "is_spelling": is_spelling}
    swaps = [swapped_for_goal(scene, goal, "train", (seed,), **options) for seed in range(40)]
    assert all(swap[:-2] == scene.blocks[:-2] for swap in swaps) == kept
    others = {block.glyph for swap in swaps for block in swap[-2:]}
    assert len(others) > 8 and others.isdisjoint(word.upper()) == kept


def test_blocks_match_the_colours_of_regions_as_they_did(make_scene):
    regions = (Region("red_bin", "bin", (0.5, 0.1), (0.1, 0.1)), Region("blue_zone", "zone", (0.5, -0.1), (0.1, 0.1)))
    scene = make_scene({name: [0, 0, 0] for name in ("red", "green")}, regions=regions)
    goal = Fact("in", ("red", "red_bin"))
    swaps = [swapped_for_goal(scene, goal, "train", (seed,), glyphs=True, colours=True) for seed in range(100)]
    assert {red.colour for red, _ in swaps} == {"red"}
    assert {other.colour for _, other in swaps} == set(COLOURS) - {"red", "blue"}
