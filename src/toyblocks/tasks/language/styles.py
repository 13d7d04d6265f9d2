"""The ways in which one goal can be worded. Some are held out, to test a policy on words that it has not seen."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from toyblocks.world.blocks import COLOURS

STATING_SHARE = 0.25  # of the wordings, which say how things end up and give no command


class Options(NamedTuple):
    seen: Sequence[str]
    held_out: Sequence[str] = ()

    def draw(self, rng: np.random.Generator, held_out: bool) -> str:
        options = self.held_out if held_out and self.held_out else self.seen
        return options[int(rng.integers(len(options)))]


#: No frame is in both lists, so no held-out text is ever seen in training.
COMMAND_FRAMES = Options(
    ("{}.", "{}.", "please {}.", "{}, please.", "can you {}?", "I want you to {}.", "now {}."),
    ("could you {}?", "your task is to {}.", "I'd like you to {}.", "kindly {}."),
)
STATEMENT_FRAMES = Options(
    ("make sure that {}.", "ensure that {}.", "the goal is that {}."),
    ("see to it that {}.", "our aim is that {}."),
)
#: For words of the facts' English. The sentence reader takes each for the word that it replaces.
WORDS = {
    "put": Options(("put", "place", "set"), ("position", "put", "place")),
    "take": Options(("take", "remove"), ("lift", "take")),
    "turn": Options(("turn", "rotate"), ("orient",)),
    "on": Options(("on", "on top of"), ("atop", "upon")),
    "next to": Options(("next to", "beside", "right next to"), ("adjacent to", "alongside")),
    "in": Options(("in", "inside"), ("within", "inside of")),
    "in front of": Options(("in front of",)),
    "behind": Options(("behind",), ("in back of", "behind")),
    "to the left of": Options(("to the left of", "left of"), ("on the left of",)),
    "to the right of": Options(("to the right of", "right of"), ("on the right of",)),
    "against": Options(("against", "up against"), ("touching",)),
    "readable": Options(("readable",), ("legible",)),
    "bin": Options(("bin", "box"), ("container", "basket")),
    "zone": Options(("zone", "area")),
}
NOUNS = Options(("block", "cube"))
GLYPH_FORMS = Options(("the {glyph} {noun}", "{noun} {glyph}", "the {kind} {glyph}"), ("the {kind} {glyph} {noun}",))
SPELLINGS = Options(("spell {}", "spell the word {}", "spell out {}"), ("spell out the word {} using the blocks",))
LAYOUTS = {
    "row": Options(("from left to right", "in a row"), ("as a row, left to right",)),
    "tower": Options(
        ("as a tower, from the top down", "in a tower, from top to bottom"), ("as a stack, from the top",)
    ),
}

_REPLACED = re.compile(rf"\b({'|'.join(sorted(WORDS, key=len, reverse=True))})\b")


@dataclass(frozen=True)
class Style:
    """One way to word goals. The defaults are that of a dataset without paraphrases."""

    states: bool = False  # it says how things end up
    command_frame: str = COMMAND_FRAMES.seen[0]
    statement_frame: str = STATEMENT_FRAMES.seen[0]
    words: Mapping[str, str] = field(default_factory=dict)
    noun: str = NOUNS.seen[0]
    glyph_form: str = GLYPH_FORMS.seen[0]
    spelling_form: str = SPELLINGS.seen[0]
    layouts: Mapping[str, str] = field(default_factory=lambda: {key: ways.seen[0] for key, ways in LAYOUTS.items()})

    def framed(self, clauses: str) -> str:
        """A whole sentence."""
        sentence = (self.statement_frame if self.states else self.command_frame).format(clauses)
        return sentence[0].upper() + sentence[1:]

    def reworded(self, template: str) -> str:
        return _REPLACED.sub(lambda match: self.words.get(match[0], match[0]), template)

    def only_block(self, look: str) -> str:
        """The one block that has this colour or glyph."""
        if look in COLOURS:
            return f"the {look} {self.noun}"
        return self.glyph_form.format(glyph=look, noun=self.noun, kind="number" if look.isdigit() else "letter")

    def spelling(self, word: str, layout: str) -> str:
        return f"{self.spelling_form.format(word)} {self.layouts[layout]}"


PLAIN = Style()


def draw_style(rng: np.random.Generator, held_out: bool) -> Style:
    return Style(
        states=bool(rng.random() < STATING_SHARE),
        command_frame=COMMAND_FRAMES.draw(rng, held_out),
        statement_frame=STATEMENT_FRAMES.draw(rng, held_out),
        words={word: options.draw(rng, held_out) for word, options in WORDS.items()},
        noun=NOUNS.draw(rng, held_out),
        glyph_form=GLYPH_FORMS.draw(rng, held_out),
        spelling_form=SPELLINGS.draw(rng, held_out),
        layouts={layout: options.draw(rng, held_out) for layout, options in LAYOUTS.items()},
    )
