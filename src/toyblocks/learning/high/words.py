"""The task's text as numbers. No grammar is built in: what each word does is learned."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from toyblocks.learning.high.design import MOST_WORDS, HighDesign
from toyblocks.world.blocks import GLYPHS

# A text's numbers are these two, then the design's looks, then its words, and last one for any other glyph.
PADDING = 0
UNKNOWN = 1
FIRST_LOOK = 2

LONGEST_TEXT = 128  # words

# In training, so that a wording with words that were never seen is still understood:
FORGOTTEN_SHARE = 0.4  # the most of a text's words that count as unknown
INSERTED_SHARE = 0.2  # the same for those that get an unknown word before them

_WORD = re.compile(r"\w+(?:['\u2019]\w+)?")


def split_words(text: str) -> list[str]:
    """A word in capitals is one that is to be spelt, and so a row of glyphs. One letter keeps its case."""
    words: list[str] = []
    for word in _WORD.findall(text):
        words += word if word.isupper() or word.isdigit() else [word.lower()]
    return words[:LONGEST_TEXT]


def vocabulary(texts: Iterable[str], looks: Collection[str]) -> tuple[str, ...]:
    counts = Counter(word for text in texts for word in split_words(text) if word not in looks)
    return tuple(sorted(word for word, _ in counts.most_common(MOST_WORDS)))


def other_glyph(design: HighDesign) -> int:
    """The number of a glyph that the data never showed. It still names a block."""
    return FIRST_LOOK + len(design.looks) + len(design.words)


class WordCoding:
    def __init__(self, design: HighDesign) -> None:
        self._numbers = dict.fromkeys(GLYPHS, other_glyph(design))
        self._numbers |= {word: number for number, word in enumerate(design.looks + design.words, FIRST_LOOK)}
        self._first_word = FIRST_LOOK + len(design.looks)

    def _garbled(self, numbers: list[int], rng: np.random.Generator) -> list[int]:
        """Colours and glyphs stay, as nothing could make up for them."""
        forgetting = FORGOTTEN_SHARE * rng.random()
        inserting = INSERTED_SHARE * rng.random()
        garbled = []
        for number in numbers:
            if rng.random() < inserting:
                garbled.append(UNKNOWN)
            is_forgotten = number >= self._first_word and rng.random() < forgetting
            garbled.append(UNKNOWN if is_forgotten else number)
        return garbled

    def encode(self, texts: Sequence[str], rng: np.random.Generator | None = None) -> np.ndarray:
        """(B, T) padded at the end. With `rng`, the texts are garbled for training."""
        rows = [[self._numbers.get(word, UNKNOWN) for word in split_words(text)] or [UNKNOWN] for text in texts]
        if rng is not None:
            rows = [self._garbled(row, rng) for row in rows]
        numbers = np.full((len(rows), max(map(len, rows))), PADDING)
        for padded, row in zip(numbers, rows, strict=True):
            padded[: len(row)] = row
        return numbers
