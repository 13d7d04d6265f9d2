from hypothesis import given
from hypothesis import strategies as st

from toyblocks.render.look.swaps import swap_blocks
from toyblocks.tasks.generators.glyphs import POOLS
from toyblocks.world.blocks import COLOURS, blocks_from_names
from toyblocks.world.facts import orientations_of
from toyblocks.world.formulas import Fact


@given(st.data(), st.sampled_from(list(POOLS)), st.integers(0, 1000))
def test_a_swap_keeps_names_pools_and_readability_true(data, split, seed):
    words = st.sampled_from([*POOLS[split].lower(), *COLOURS])
    names = st.builds(str.format, st.sampled_from(["{}", "block_{}", "{}_2", "cube_{}_3"]), words)
    before = blocks_from_names(data.draw(st.lists(names, min_size=1, max_size=16, unique=True)))
    after = swap_blocks(before, split, (seed,), glyphs=True, colours=True)
    assert blocks_from_names([block.name for block in after]) == after
    assert len({block.name for block in after}) == len(before)
    looks = {((old.glyph, old.colour), (new.glyph, new.colour)) for old, new in zip(before, after, strict=True)}
    assert len(looks) == len({old for old, _ in looks}) == len({new for _, new in looks})
    for old, new in zip(before, after, strict=True):
        assert new.glyph in POOLS[split] and bool(new.glyph) == bool(old.glyph)
        assert orientations_of(Fact("readable", ("a",)), new) == orientations_of(Fact("readable", ("a",)), old)


def test_only_what_is_asked_for_is_swapped():
    blocks = blocks_from_names(["block_c", "gray", "b12"])
    glyphs = [swap_blocks(blocks, "train", (seed,), glyphs=True, colours=False) for seed in range(20)]
    colours = [swap_blocks(blocks, "train", (seed,), glyphs=False, colours=True) for seed in range(20)]
    assert [len({swap[slot] for swap in glyphs}) > 5 for slot in range(3)] == [True, False, True]
    assert [len({swap[slot] for swap in colours}) > 5 for slot in range(3)] == [False, True, False]
    assert {swap[2].name for swap in glyphs} == {"b12"}
    assert swap_blocks(blocks, "train", (0,), glyphs=False, colours=False) == blocks
