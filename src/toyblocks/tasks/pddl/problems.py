"""Problems as PDDL, in and out."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError

from toyblocks.config.punctuation import plain_text
from toyblocks.config.reading import MAX_FILE_BYTES, read_text
from toyblocks.errors import InputError, suggest
from toyblocks.tasks.checks import check_logic
from toyblocks.tasks.pddl.formulas import read_conjuncts
from toyblocks.tasks.pddl.objects import read_objects
from toyblocks.tasks.pddl.sexpr import Group, LineError, Word, parse_groups, words
from toyblocks.tasks.physics import RANGES, PhysicsSettings
from toyblocks.tasks.problem import Origin, Problem
from toyblocks.tasks.vocabulary import joined, make_blocks, slug
from toyblocks.world.blocks import named_look
from toyblocks.world.formulas import And
from toyblocks.world.glyphs import GlyphFaces

_SECTIONS = ("problem", ":objects", ":init", ":goal", ":domain", ":requirements", ":metric", ":length")
_RANGE_COMMENT = re.compile(r"[;\s]*([a-z_-]{1,60})[_-]range\s*[=:]([^;#]*)")


class DomainFile(InputError):
    """The file is a PDDL domain, where a problem was expected."""


def _definition(file: Group, source: str) -> Group:
    """The file's one (define (problem ...) ...). A domain in the same file is passed over."""
    problems = []
    for item in file.items:
        if isinstance(item, Word) or item.head != "define":
            found = item.text if isinstance(item, Word) else f"({item.head}"
            raise LineError(item.line, f"expected '(define', but found '{found[:60]}'. Comments start with ';'.")
        if not any(isinstance(part, Group) and part.head == "domain" for part in item.items[1:2]):
            problems.append(item)
    if file.items and not problems:
        raise DomainFile(f"{source}: this is a PDDL domain. Give a problem file: ToyBlocks brings its own domain.")
    if len(problems) != 1:
        line = problems[1].line if problems else 1
        count = "more than one" if problems else "no"
        raise LineError(line, f"the file holds {count} (define (problem ...) ...). It needs exactly one.")
    return problems[0]


def _sections(definition: Group) -> dict[str, Group]:
    sections: dict[str, Group] = {}
    for item in definition.items[1:]:
        if isinstance(item, Word):
            raise LineError(item.line, f"'{item.text[:60]}' is outside any section. Comments start with ';'.")
        if item.head not in _SECTIONS:
            hint = "Is there a ')' too many before it?" if ":init" in sections and item.head[:1] != ":" else ""
            raise LineError(item.line, f"unknown section '{item.head[:60]}'. {suggest(item.head, _SECTIONS)} {hint}")
        if item.head in sections:
            raise LineError(item.line, f"{item.head} is given twice, first on line {sections[item.head].line}.")
        sections[item.head] = item
    for head in (":objects", ":goal"):
        if head not in sections:
            raise LineError(definition.line, f"the problem has no ({head} ...) section.")
    return sections


def _ranges(comments: Iterable[Word], source: str) -> dict[str, tuple[float, float]]:
    """Physics settings from comments such as `;friction_range = [0.1, 0.4]`."""
    ranges: dict[str, tuple[float, float]] = {}
    for comment in comments:
        if not (match := _RANGE_COMMENT.match(comment.text)):
            continue
        key = match[1].replace("-", "_")
        value = match[2].strip()
        if key not in RANGES:
            if near := get_close_matches(key, RANGES, n=1, cutoff=0.8):
                raise LineError(comment.line, f"unknown range '{key}_range'. Did you mean '{near[0]}_range'?")
            logging.getLogger(__name__).warning("%s, line %d: '%s_range' is ignored.", source, comment.line, key)
            continue
        numbers = re.split(r"[\])]", value)[0].lstrip("[(").replace(",", " ").split()
        try:
            span = getattr(PhysicsSettings.model_validate({key: numbers}), key)
        except ValidationError as error:
            cause = error.errors()[0].get("ctx", {}).get("error", "expected numbers, as in [0.1, 0.4]")
            raise LineError(comment.line, f"{key}_range = {value[:60]}: {cause}.") from None
        if ranges.setdefault(key, span) != span:
            raise LineError(comment.line, f"{key}_range is given twice, with different values.")
    return ranges


def _problem(text: str, source: str, split: str) -> Problem:
    file, comments = parse_groups(text)
    sections = _sections(_definition(file, source))
    goal = sections[":goal"]
    init = sections.get(":init", Group(sections[":objects"].line))
    objects = read_objects(sections[":objects"], init, goal, split, source)
    start = read_conjuncts(init, objects)
    wanted = read_conjuncts(goal, objects)
    if not wanted:
        raise LineError(goal.line, "the goal is empty, or always true. Give a fact, such as (on a b).")
    title = words(sections.get("problem", Group(1)))
    return Problem(
        name=slug(" ".join(word.text for word in title)),
        blocks=objects.blocks,
        regions=objects.regions,
        goal=joined(And, wanted),
        init=start,
        split=split,
        ranges=tuple(sorted(_ranges(comments, source).items())),
        origin=Origin(f"{source}, line {init.line}", f"{source}, line {goal.line}"),
    )


def parse_pddl(text: str, source: str = "", split: str = "train", glyph_faces: GlyphFaces = "one") -> Problem:
    """The problem in `text`, if it is consistent and not solved already. `source` names the file in messages."""
    source = source or "PDDL"
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{source}: the text is longer than the limit of {MAX_FILE_BYTES:,} characters.")
    try:
        problem = replace(_problem(plain_text(text), source, split), glyph_faces=glyph_faces)
    except LineError as error:
        raise InputError(f"{source}, line {error.line}: {error}".strip()) from None
    check_logic(problem)
    return problem


def read_pddl(path: Path | str, split: str = "train", *, glyph_faces: GlyphFaces = "one") -> Problem:
    """The problem in a PDDL file."""
    return parse_pddl(read_text(path), str(path), split, glyph_faces)


def _section(head: str, formulas: Iterable[object]) -> str:
    return f"({head}" + "".join(f"\n    {formula}" for formula in formulas) + ")"


def _looks(problem: Problem) -> Iterator[str]:
    """Facts that give each block its look, if the names alone don't."""
    if problem.blocks == make_blocks([block.name for block in problem.blocks]):
        return
    for block in problem.blocks:
        if not named_look(block.name):
            yield f"(colour {block.name} {block.colour})" if block.colour else f"(glyph {block.name} {block.glyph})"


def to_pddl(problem: Problem) -> str:
    """The problem's blocks, start, goal and ranges as a file that `parse_pddl` reads back."""
    goal = _section("and", problem.goal.parts) if isinstance(problem.goal, And) else problem.goal
    regions = "".join(f" {region.name} - {region.kind}" for region in problem.regions)
    lines = [
        f"(define (problem {problem.name})",
        "(:domain toyblocks)",
        *(f";{key}_range = [{low!r}, {high!r}]" for key, (low, high) in problem.ranges),
        f"(:objects {' '.join(block.name for block in problem.blocks)} - block{regions})",
        _section(":init", (*_looks(problem), *problem.init)),
        f"(:goal {goal}))",
    ]
    return "\n  ".join(lines) + "\n"
