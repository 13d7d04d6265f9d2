"""A typed sentence as the few tokens that carry its meaning: blocks, faces and key words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from toyblocks.errors import InputError, suggest
from toyblocks.tasks.language.phrases import ORDINALS, PHRASES
from toyblocks.world.blocks import COLOURS
from toyblocks.world.orientations import FACES, GLYPH_FACE

_NUMBERS = ("zero", *FACES, "seven", "eight", "nine")

#: What people type, and the key words that it stands for. The first match wins.
_SYNONYMS = {
    r"(?:to|onto|down on) (?:the )?table": "on table",
    r"on(?: the)? top of|onto|on to|upon|atop|above|over(?= [^,.])(?! so| until| and)": "on",
    r"on top": "up",
    r"underneath|beneath|below": "under",
    r"next to|next_to|beside|adjacent to|alongside|against": "next",
    r"away from": "not next",
    r"off of|off|from": "not on",
    r"(?:do|does|is|are|must|should)n ?'? ?t|no longer|never": "not",
    r"(?:something|anything) (?:is )?on(?: top of)?": "not nothing on",
    r"upwards?": "up",
    r"(?:front )?camera|forwards?": "front",
    r"legible": "readable",
    r"uncover(?:ed)?": "clear",
    r"so that|such that|so|until": "with",
    r"(?:, )?(?:and then|and|then|but|while|&)": "and",
    r", (?:or else|or)|or else": "or",
    r", (?:with|so that)": "with",
    r", which": "",
    r"[!;]": ".",
    r"them|they": "it",
    r"pick up|i want|i would like|the top of|[\"']": "",
}
_FILLER_TEXT = (
    "the is are be being should must has have do does to at in towards toward that which please make sure ensure "
    "put place stack set move push slide take remove unstack lift pick grab get keep leave turn turned flip rotate "
    "sits stands lies rests stacked placed ends points point pointing faces face facing shows showing also over "
    "orientation"
)
_FILLERS = frozenset(_FILLER_TEXT.split())
_JOINERS = ("and", "or", "with", "either", "both", "not", "it", "(", ")", ",", ".")
_TEMPLATES = [text for one in PHRASES.values() for text in (one.statement, one.command, *one.also)]
_KEY_WORDS = {*_JOINERS, *(word for text in _TEMPLATES for word in text.split())} - {"top", "so"}

_FACE = re.compile(
    rf"(?:its |the )?(?:(?:face|side) ({'|'.join(FACES)}|[1-6]) |(?:letter|digit|glyph) (?:side|face) )"
    r"|its (?:letter|digit|glyph|number) "
)
_ORIENTATION = re.compile(r"(?:orientation|in) o?(\d{1,3}) ")
_REWRITES = [(re.compile(f"(?:{pattern}) "), words.split()) for pattern, words in _SYNONYMS.items()]


@dataclass(frozen=True)
class Token:
    kind: str  # block, face, orientation, or the key word itself
    value: str = ""
    typed: str = ""  # for messages
    article: str = ""  # before a block: a, an, another, the, that
    ordinal: str = ""  # one of ORDINALS, which tell look-alikes apart


def _block_pattern(names: Sequence[str]) -> re.Pattern[str]:
    colour = "|".join((*COLOURS, "gray"))
    own = (re.escape(name) for name in names if name not in _KEY_WORDS and name not in _FILLERS)
    name = "|".join((colour, *own, *_NUMBERS, r"[a-z0-9]", r"[^\W\d]*[\d_]\w*"))
    ordinal = "|".join(ORDINALS)
    # In "a b" the first word is a block; like 'that', it is an article only before a colour, an ordinal or "X block".
    article = rf"the|another|an|(?:a|that)(?= (?:(?:{colour}|{ordinal}) |\w+ (?:block|cube) ))"
    nouns = "(?:(?:block|cube|letter|digit|number) ){0,2}"
    return re.compile(
        rf"(?:({article}) )?(?:({ordinal}) )?{nouns}(?:' |\" )?({name}) (?:' |\" )?(?:(?:block|cube|one) )?"
    )


def _unknown(rest: str, names: Sequence[str]) -> InputError:
    """The error for the word with which the text `rest` begins."""
    word, following = [*re.sub(r"^(?:an|another) (?=\w)", "", rest).split(" ", 2), ""][:2]
    known = [*names, *COLOURS, *sorted(word for word in _KEY_WORDS | _FILLERS if word.isalpha()), "block"]
    hint = suggest(word, [*names, *COLOURS] if following in ("block", "cube") else known)
    if word in ("left", "right", "backward", "cw", "ccw", "clockwise"):
        hint = "A goal says how the blocks end up, as in 'red has face two up'."
    elif not hint.startswith("Did"):
        hint = f"A block is a letter, a digit or one of: {', '.join(COLOURS)}."
    return InputError(f"cannot read the word '{word[:60]}'. {hint}")


def tokens(text: str, names: Sequence[str] = ()) -> Iterator[Token]:
    """The tokens of `text`, in which the blocks `names` may be called by name. A template's {slots} pass through."""
    text = "".join(
        f"{word} "
        for word in re.findall(r"\{\w+\}|\w+|\S", re.sub(r"(?<=\w)-(?=\w)", "_", text.lower().replace("\u2019", "'")))
    )
    block, at = _block_pattern(names), 0
    while at < len(text):
        word = text[at : text.index(" ", at)]
        if match := _FACE.match(text, at):
            face = FACES[int(match[1]) - 1] if match[1] and match[1].isdigit() else match[1] or GLYPH_FACE
            yield Token("face", face, match[0].strip())
        elif match := _ORIENTATION.match(text, at):
            yield Token("orientation", f"o{int(match[1])}", match[0].strip())
        elif rewrite := next(((found, said) for one, said in _REWRITES if (found := one.match(text, at))), None):
            match = rewrite[0]
            yield from (Token(key, typed=match[0].strip()) for key in rewrite[1])
        elif match := block.match(text, at):
            name = str(_NUMBERS.index(match[3])) if match[3] in _NUMBERS and match[3] not in names else match[3]
            yield Token("block", name, match[0].strip(), match[1] or "", match[2] or "")
        elif word not in _FILLERS:
            if word not in _KEY_WORDS:
                raise _unknown(text[at:], names)
            yield Token(word, typed=word)
        at = match.end() if match else at + len(word) + 1
