"""A typed sentence as tokens: blocks, regions, faces and key words."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from toyblocks.errors import InputError
from toyblocks.tasks.language.synonyms import KEY_WORDS, SYNONYMS, TYPED_WORDS
from toyblocks.world.blocks import COLOURS
from toyblocks.world.orientations import FACES, GLYPH_FACE
from toyblocks.world.regions import BIN, ZONE

ORDINALS = (
    *("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"),
    *("eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth", "sixteenth"),
)
NUMBERS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen"),
)
REGION_NOUNS = {"bin": BIN, "box": BIN, "basket": BIN, "container": BIN, "zone": ZONE, "mat": ZONE, "area": ZONE}
HOW_IT_ENDS = "A goal says how the blocks end up, as in 'red is left of green' or 'red has face two up'."

_DIGIT_NAMES = NUMBERS[:10]
_COLOUR = "|".join((*COLOURS, "gray"))
#: Digits count blocks only before a colour: 'the 2 blocks' are those that show a 2.
_COUNT = "|".join((*NUMBERS[2:], rf"(?:[2-9]|1[0-6])(?= (?:{_COLOUR}) (?:blocks|cubes) )"))
_QUOTE = "(?:['\"] )?"
_BLOCK_WITH_GLYPH = (
    r"(?:block|cube) (?:with (?:the |an? )?(?=letter |digit |number )|(?:labell?ed|marked) (?:with )?(?:the )?)"
)
#: What to say about words that people often use, and that no goal can hold.
_ADVICE = {
    "left right backward backwards cw ccw clockwise towards toward closer slightly knock": HOW_IT_ENDS,
    "big bigger large larger small smaller little tiny": "Blocks are told apart by colour or glyph, not by size.",
    "between middle centre center corner edge": "Say where as in 'left of green and right of blue', or use a zone.",
    "bowl plate tray cup pot drawer": "Blocks go in a bin or on a mat, as in 'put red in the blue bin'.",
    "build tower bottom": "Write a tower as in 'stack A on B on C' or 'stack C, B and A from bottom to top'.",
    "row line": "Write a row as in 'put A, B and C in a row from left to right'.",
    "sort": "Say where each goes, as in 'put red in the red bin', or use the generator `sort`.",
    "swap exchange": "Say where each ends up, as in 'put red to the left of green'.",
    "without before after": "A goal says only how the blocks end up, not how or in which order they get there.",
}

_FACE = re.compile(
    rf"(?:its |the )?(?:(?:face|side) (?P<face>{'|'.join(FACES)}|[1-6]) |(?:letter|digit|glyph) (?:side|face) )"
    r"|its (?:letter|digit|glyph|number) "
)
_ORIENTATION = re.compile(r"(?:orientation o?|(?<=in )o)(?P<number>\d{1,3}) ")
_REGION = re.compile(rf"(?:the |an? )?(?:(?P<colour>{_COLOUR})[ _])?(?P<noun>{'|'.join(REGION_NOUNS)}) ")
_SPELLING = re.compile(
    rf"spell (?:out )?(?:the word )?{_QUOTE}(?P<word>[a-z0-9]+) {_QUOTE}"
    r"(?:(?:with|using) (?:the )?(?:letter )?blocks )?"
    r"(?:(?:, )?(?:(?:in|as) a row |(?:from )?left to right )){0,2}"
    r"(?P<tower>(?:, )?(?:(?:in|as) a (?:tower|stack) |from the top(?: down)? |(?:from )?top to bottom ))*"
)
_GROUP = re.compile(
    rf"(?:(?P<both>both )|all |(?P<each>every |each ))?(?:of )?(?:the )?(?:(?P<count>{_COUNT}) )?"
    rf"(?:(?P<look>{_COLOUR}|[a-z0-9]) )?(?:block|cube)(?(each)s?|s) "
)
_REWRITES = [(re.compile(f"(?:{pattern}) "), meaning.split()) for pattern, meaning in SYNONYMS.items()]


@dataclass(frozen=True)
class Token:
    kind: str  # block, region, face, orientation, spell, or the key word itself
    typed: str  # for messages
    value: str = ""  # a block's name or look, a region's colour, the face, the orientation or the word to spell
    variety: str = ""  # a region's kind, or the layout of a spelt word
    article: str = ""  # before a block
    ordinal: str = ""  # one of ORDINALS, which tell look-alikes apart
    is_group: bool = False  # such as 'both red blocks'
    count: int = 0  # of a group's blocks; 0 if it is all that there are


def _block_pattern(names: Sequence[str]) -> re.Pattern[str]:
    own_names = [re.escape(name) for name in names if name not in KEY_WORDS and name not in TYPED_WORDS]
    name = "|".join((_COLOUR, *own_names, *_DIGIT_NAMES, "[a-z0-9]", r"[^\W\d]*[\d_]\w*"))
    ordinal = "|".join((*ORDINALS, "other"))
    # In "a b" the first word is a block. It is an article only before a colour, an ordinal or "X block".
    article = rf"the|another|an|(?:a|any|one|that|this)(?= (?:(?:{_COLOUR}|{ordinal}) |\w+ (?:block|cube) ))"
    return re.compile(
        rf"(?:(?P<article>{article}) )?(?:(?P<ordinal>{ordinal}) )?(?:{_BLOCK_WITH_GLYPH})?"
        r"(?:(?:block|cube|letter|digit|number) ){0,2}"
        rf"{_QUOTE}(?P<name>{name}) {_QUOTE}(?:colou?red )?(?:(?:(?:wooden |toy )?(?:block|cube)|one) )?"
    )


def _is_typo_of(word: str, known: str) -> bool:
    if word == known or word[0] != known[0] or abs(len(word) - len(known)) > 1:
        return False
    return sorted(word) == sorted(known) or bool(get_close_matches(word, [known], cutoff=0.8))


def _unknown_word(word: str, names: Sequence[str], vocabulary: Collection[str]) -> InputError:
    if word in ("block", "cube", "one"):
        return InputError(f"which {'block' if word == 'one' else word} is meant? Say 'the red block' or 'block 1'.")
    known = [*names, *COLOURS, "block", *REGION_NOUNS, *sorted({*vocabulary, *TYPED_WORDS})]
    if advice := [advice for words, advice in _ADVICE.items() if word in words.split()]:
        hint = advice[0]
    elif word in known:
        hint = "Write as in 'put the red block on the green block'."
    elif near := [other for other in known if _is_typo_of(word[:60], other)]:
        hint = f"Did you mean '{near[0]}'?"
    else:
        things = f"There are bins, zones and blocks. A block is a letter, a digit or one of: {', '.join(COLOURS)}."
        hint = f"{things} Write as in 'put the red block on the green block'."
    return InputError(f"cannot read the word '{word[:60]}'. {hint}")


def _spaced(text: str) -> list[str]:
    """The words and marks of `text`. A hyphen inside a word is an underscore, as in the names of blocks."""
    return re.findall(r"\{\w+\}|\w+|\S", re.sub(r"(?<=\w)-(?=\w)", "_", text))


def _with_letter_a_marked(words: list[str]) -> list[str]:
    """'A block' with a capital is the block of that letter, unless the capital is there for another reason."""
    marked = []
    for before, word, after in zip([".", *words], words, [*words[1:], ""], strict=False):
        has_article = before.lower() in ("the", "an", "that", "another", "other", "each", "every", "letter", *ORDINALS)
        if word == "A" and after.lower() in ("block", "cube") and not has_article:
            if before == "." or not after.islower():
                raise InputError("'A block' can be read in two ways. Write 'the A block' or 'any block'.")
            marked.append("the")
        marked.append(word)
    return marked


def _key_words(text: str, at: int) -> tuple[list[Token], int] | None:
    for pattern, meaning in _REWRITES:
        if match := pattern.match(text, at):
            return [Token(word, match[0].strip()) for word in meaning], match.end()
    return None


def _face(match: re.Match[str]) -> Token:
    face = match["face"] or GLYPH_FACE
    return Token("face", match[0].strip(), FACES[int(face) - 1] if face.isdigit() else face)


def _orientation(match: re.Match[str]) -> Token:
    return Token("orientation", match[0].strip(), f"o{int(match['number'])}")


def _region(match: re.Match[str]) -> Token:
    return Token("region", match[0].strip(), match["colour"] or "", REGION_NOUNS[match["noun"]])


def _spelling(match: re.Match[str]) -> Token:
    if match["tower"] and re.search(" (row|right) ", match[0][match.end("word") - match.start() :]):
        raise InputError("a word is spelt in a row or as a tower, not both.")
    return Token("spell", match[0].strip(), match["word"], "tower" if match["tower"] else "row")


def _group(match: re.Match[str]) -> Token:
    count = 2 if match["both"] else 0
    if number := match["count"]:
        count = int(number) if number.isdigit() else NUMBERS.index(number)
    return Token("block", match[0].strip(), match["look"] or "", is_group=True, count=count)


def _block(match: re.Match[str], names: Sequence[str]) -> Token:
    typed = match[0].strip()
    name = match["name"]
    if typed in ("one", "the one", "that one") and name not in names:
        raise _unknown_word("one", names, ())
    if name in _DIGIT_NAMES and name not in names:
        name = str(_DIGIT_NAMES.index(name))
    ordinal = "second" if match["ordinal"] == "other" else match["ordinal"] or ""
    return Token("block", typed, name, article=match["article"] or "", ordinal=ordinal)


_THINGS = ((_FACE, _face), (_ORIENTATION, _orientation), (_SPELLING, _spelling), (_REGION, _region), (_GROUP, _group))


def _share_a_noun(tokens: list[Token]) -> bool:
    """Whether the tokens end as 'the red and green blocks' does, which is one block of each colour."""
    if [token.kind for token in tokens[-3:-1]] not in (["block", "and"], ["block", "or"]):
        return False
    first, _, last = tokens[-3:]
    is_bare = last.is_group and last.typed.startswith(f"{last.value} ")
    return is_bare and not first.typed.endswith(("block", "blocks", "cube", "cubes", "one"))


def _next_tokens(text: str, at: int, block: re.Pattern[str], names: Sequence[str]) -> tuple[list[Token], int] | None:
    """The tokens of the words at `at`, and where those end."""
    for pattern, make in _THINGS:
        if match := pattern.match(text, at):
            return [make(match)], match.end()
    rewritten = _key_words(text, at)
    match = block.match(text, at)
    if match and (not rewritten or match.end() > rewritten[1]):
        return [_block(match, names)], match.end()
    return rewritten


def sentence_tokens(sentence: str, names: Sequence[str], vocabulary: Collection[str]) -> list[Token]:
    """The tokens of a sentence that may call blocks by their `names`. `vocabulary` holds the words of the facts."""
    text = " ".join(_with_letter_a_marked(_spaced(sentence))).lower() + " "
    block = _block_pattern(names)
    tokens: list[Token] = []
    at = 0
    while text[at:].strip():
        if found := _next_tokens(text, at, block, names):
            tokens += found[0]
            at = found[1]
            if _share_a_noun(tokens):
                tokens[-1] = replace(tokens[-1], is_group=False)
            continue
        word, following = [*text[at:].split(" ", 2), ""][:2]
        if word not in KEY_WORDS and word not in vocabulary:
            is_article = word in ("an", "another", "that", "this") and following.isalpha()
            raise _unknown_word(following if is_article else word, names, vocabulary)
        tokens.append(Token(word, word))
        at += len(word) + 1
    return tokens


def template_words(template: str) -> Iterator[str]:
    """The key words and {slots} of a fact's English."""
    text = " ".join(_spaced(template.lower())) + " "
    at = 0
    while text[at:].strip():
        word = text[at : text.index(" ", at)]
        tokens, at = _key_words(text, at) or ([Token(word, word)], at + len(word) + 1)
        yield from (token.kind for token in tokens)
