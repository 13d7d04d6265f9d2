import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from toyblocks.learning.high.chooser import TextEncoder
from toyblocks.learning.high.design import HighDesign
from toyblocks.learning.high.words import FIRST_LOOK, PADDING, UNKNOWN, WordCoding, split_words, vocabulary

TEXTS = ["Put the red block on block A.", "Place a cube on the number 7, please."]
DESIGN = HighDesign(
    actions=("pick",),
    words=vocabulary(TEXTS, {"red", "A", "7"}),
    colours=("red",),
    glyphs=("7", "A"),
    block_size=(0.03, 0.05),
    camera="front",
    camera_is_fixed=True,
    size=(96, 96),
    width=16,
    depth=1,
    robot={},
)


def names_in(numbers):
    return [DESIGN.looks[number - FIRST_LOOK] for number in numbers if 0 <= number - FIRST_LOOK < len(DESIGN.looks)]


def test_glyphs_are_told_from_words():
    assert split_words("I'd like a block on A. Spell C3PO") == [
        "i'd",
        "like",
        "a",
        "block",
        "on",
        "A",
        "spell",
        *"C3PO",
    ]


def test_words_that_were_never_seen_are_unknown():
    (numbers,) = WordCoding(DESIGN).encode(["Kindly put the red block atop A"])
    assert (numbers == UNKNOWN).tolist() == [True, False, False, False, False, True, False]


@given(st.lists(st.text("aZ7 .'_éß塔\n"), min_size=1, max_size=3))
def test_any_text_has_a_word_for_the_network(texts):
    assert (WordCoding(DESIGN).encode(texts)[:, 0] != PADDING).all()


def test_garbling_changes_words_and_keeps_the_names_in_order():
    rows = WordCoding(DESIGN).encode(50 * TEXTS[:1], np.random.default_rng(0))
    assert len(np.unique(rows, axis=0)) > 10
    assert all(names_in(row) == ["red", "A"] for row in rows)


def test_a_glyph_that_was_never_seen_is_still_a_name():
    numbers = torch.from_numpy(WordCoding(DESIGN).encode(["Put K atop red"]))
    assert TextEncoder(DESIGN).is_name(numbers).tolist() == [[False, True, False, True]]
