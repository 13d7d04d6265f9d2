"""Problems as PDDL, in and out."""

import logging
import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError

from toyblocks.config.reading import MAX_FILE_BYTES, plain_text, read_text
from toyblocks.errors import InputError, suggest
from toyblocks.tasks.checks import check_logic
from toyblocks.tasks.pddl.formulas import read_conjuncts, read_objects, words
from toyblocks.tasks.pddl.sexpr import Group, LineError, Word, parse_groups
from toyblocks.tasks.physics import RANGES, PhysicsSettings
from toyblocks.tasks.problem import Origin, Problem
from toyblocks.tasks.vocabulary import joined, make_blocks, slug
from toyblocks.world.formulas import And

_SECTIONS = ("problem", ":objects", ":init", ":goal", ":domain", ":requirements", ":metric", ":length")
_RANGE_COMMENT = re.compile(r"[;\s]*([a-z_-]{1,60})[_-]range\s*[=:]([^;#]*)")


class DomainFile(InputError):
    """The file is a PDDL domain, where a problem was expected."""


def _sections(file: Group, source: str) -> dict[str, Group]:
    """The sections of the file's one problem. A domain in the same file is passed over."""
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
        line, count = (problems[1].line, "more than one") if problems else (1, "no")
        raise LineError(line, f"the file holds {count} (define (problem ...) ...). It needs exactly one.")
    sections: dict[str, Group] = {}
    for item in problems[0].items[1:]:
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
            raise LineError(problems[0].line, f"the problem has no ({head} ...) section.")
    return sections


def _ranges(comments: Iterable[Word], source: str) -> dict[str, tuple[float, float]]:
    """Physics settings from comments such as `;friction_range = [0.1, 0.4]`."""
    ranges: dict[str, tuple[float, float]] = {}
    for comment in comments:
        if not (match := _RANGE_COMMENT.match(comment.text)):
            continue
        key, value = match[1].replace("-", "_"), match[2].strip()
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
    sections = _sections(file, source)
    objects, goal = sections[":objects"], sections[":goal"]
    init = sections.get(":init", Group(objects.line))
    kinds = read_objects(objects, init)
    try:
        blocks = make_blocks([name for name, kind in kinds.items() if kind == "block"], split)
    except InputError as error:
        raise LineError(objects.line, str(error)) from None
    if not blocks:
        raise LineError(objects.line, ":objects lists no block.")
    facts = tuple(dict.fromkeys(read_conjuncts(init, kinds)))
    if not (wanted := read_conjuncts(goal, kinds)):
        raise LineError(goal.line, "the goal is empty. Give a fact, such as (on a b).")
    return Problem(
        name=slug(" ".join(word.text for word in words(sections.get("problem", Group(1))))),
        blocks=blocks,
        goal=joined(And, wanted),
        init=facts,
        split=split,
        ranges=tuple(sorted(_ranges(comments, source).items())),
        origin=Origin(f"{source}, line {init.line}", f"{source}, line {goal.line}"),
    )


def parse_pddl(text: str, source: str = "", split: str = "train") -> Problem:
    """The problem in `text`, if it is consistent and not solved already. `source` names the file in messages."""
    source = source or "PDDL"
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{source}: the text is longer than the limit of {MAX_FILE_BYTES:,} characters.")
    try:
        problem = _problem(plain_text(text), source, split)
    except LineError as error:
        raise InputError(f"{source}, line {error.line}: {error}".strip()) from None
    check_logic(problem)
    return problem


def read_pddl(path: Path | str, split: str = "train") -> Problem:
    """The problem in a PDDL file."""
    return parse_pddl(read_text(path), str(path), split)


def _section(head: str, formulas: Iterable[object]) -> str:
    return f"({head}" + "".join(f"\n    {formula}" for formula in formulas) + ")"


def to_pddl(problem: Problem) -> str:
    """The problem's blocks, start, goal and ranges as a file that `parse_pddl` reads back."""
    goal = _section("and", problem.goal.parts) if isinstance(problem.goal, And) else problem.goal
    lines = [
        f"(define (problem {problem.name})",
        "(:domain toyblocks)",
        *(f";{key}_range = [{low!r}, {high!r}]" for key, (low, high) in problem.ranges),
        f"(:objects {' '.join(block.name for block in problem.blocks)} - block)",
        _section(":init", problem.init),
        f"(:goal {goal}))",
    ]
    return "\n  ".join(lines) + "\n"
