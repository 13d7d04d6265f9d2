"""Reading a goal in English as a problem."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from toyblocks.config.punctuation import plain_text
from toyblocks.errors import InputError
from toyblocks.robots import MAX_BLOCKS
from toyblocks.tasks.checks import check_logic
from toyblocks.tasks.language.cast import Cast, look
from toyblocks.tasks.language.grammar import read_sentences
from toyblocks.tasks.language.wording import region_looks, tidy
from toyblocks.tasks.pddl.objects import warn_of_unknown_colours
from toyblocks.tasks.problem import Origin, Problem
from toyblocks.tasks.vocabulary import make_blocks, parts_of, slug
from toyblocks.world.blocks import COLOURS, Block
from toyblocks.world.formulas import And, Fact, Formula, Not
from toyblocks.world.glyphs import GlyphFaces
from toyblocks.world.scene import Scene

MAX_SENTENCE = 20_000  # characters
MAX_SPARE_BLOCKS = 4
MAX_SHOWN = 80  # characters of the sentence in a message

#: Format 1 said this for 'is not on the table'.
_OFF_THE_TABLE = re.compile(r"take ((?:\w+ ){2,3}block) off the table", re.IGNORECASE)


def _with_spares(problem: Problem) -> Problem:
    """The problem, with the fewest more blocks that it needs: 'red is clear' takes one to start on red."""
    names = [block.name for block in problem.blocks]
    spares = [colour for colour in COLOURS if colour not in map(look, problem.blocks)]
    refusals = []
    for count in range(min(MAX_SPARE_BLOCKS, MAX_BLOCKS - len(names)) + 1):
        larger = replace(problem, blocks=make_blocks([*names, *spares[:count]], problem.split))
        try:
            check_logic(larger)
        except InputError as refusal:
            refusals.append(refusal)
        else:
            return larger
    raise refusals[0]


def _problem(text: str, names: Sequence[str], split: str, glyph_faces: GlyphFaces, where: str) -> Problem:
    try:
        cast = Cast(make_blocks(names, split), split)
        reading = read_sentences(text, cast)
        blocks = cast.blocks
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    warn_of_unknown_colours(blocks, where)
    problem = Problem(
        name=slug(str(reading.goal)),
        blocks=blocks,
        goal=reading.goal,
        init=parts_of(And(reading.presupposed), And),
        regions=tuple(cast.regions),
        split=split,
        glyph_faces=glyph_faces,
        origin=Origin(where, where),
    )
    if not names:
        return _with_spares(problem)
    check_logic(problem)
    return problem


def problem_from_sentence(
    text: str, blocks: Sequence[str] = (), split: str = "train", *, glyph_faces: GlyphFaces = "one"
) -> Problem:
    """The problem whose goal `text` states, among the named `blocks`; by default, those that the goal needs."""
    text = plain_text(text).strip()
    shown = text if len(text) <= MAX_SHOWN else f"{text[: MAX_SHOWN - 3]}..."
    where = f"goal {shown!r}"
    if len(text) > MAX_SENTENCE:
        raise InputError(f"{where}: it is longer than the limit of {MAX_SENTENCE:,} characters.")
    if "\n" in text:
        with suppress(InputError):  # a line is a sentence, unless one was merely wrapped
            return _problem(text.replace("\n", ". "), blocks, split, glyph_faces, where)
    return _problem(text, blocks, split, glyph_faces, where)


def _as_seen(formula: Formula, looks: Mapping[str, str]) -> str:
    """The formula with things called by their looks, in a form that doesn't depend on the order of its parts."""
    if isinstance(formula, Fact):
        args = [looks.get(arg, arg) for arg in formula.args]
        return str(Fact(formula.name, tuple(sorted(args) if formula.predicate.symmetric else args)))
    if isinstance(formula, Not):
        return f"(not {_as_seen(formula.part, looks)})"
    parts = sorted({_as_seen(part, looks) for part in parts_of(formula, type(formula))})
    return parts[0] if len(parts) == 1 else f"({type(formula).__name__} {' '.join(parts)})"


def says(text: str, goal: Formula, blocks: Sequence[Block], start: Scene | None = None) -> bool:
    """Whether a task text reads back as `goal`. Blocks that look the same count as the same."""
    cast = Cast(blocks)
    try:
        said = read_sentences(_OFF_THE_TABLE.sub(r"\1 is not on the table", text), cast).goal
    except InputError:
        return False
    looks = {block.name: look(block) for block in blocks}
    said_form = _as_seen(tidy(said), looks | region_looks(said, None))
    return said_form == _as_seen(tidy(goal), looks | region_looks(goal, start))
