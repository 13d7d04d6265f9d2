"""The goal of spelling a word in a row or a tower, and telling such a goal from others."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, permutations, product
from typing import Literal, get_args

from toyblocks.errors import InputError
from toyblocks.tasks.vocabulary import joined, parts_of
from toyblocks.world.blocks import Block
from toyblocks.world.facts.neighbours import OnLeft
from toyblocks.world.facts.orientation import Readable
from toyblocks.world.facts.support import On, OnTable
from toyblocks.world.formulas import And, Fact, Formula, Or

#: A row reads from left to right, and a tower from the top.
Layout = Literal["row", "tower"]

MAX_READINGS = 72  # ways to choose among blocks that look alike; the goal lists them all

_LINKS = {"row": OnLeft.name, "tower": On.name}


def block_names(word: str) -> list[str]:
    """A block for each character of the word: `a`, and `a_2` for a second A."""
    counts: Counter[str] = Counter()
    names = []
    for character in word.lower():
        counts[character] += 1
        names.append(character if counts[character] == 1 else f"{character}_{counts[character]}")
    return names


def _readings(names: Sequence[str], blocks: Sequence[Block]) -> Iterator[list[str]]:
    """Every choice of blocks that reads as `names` do, beginning with `names` themselves."""
    glyphs = {block.name: block.glyph for block in blocks}
    word = [glyphs[name] for name in names]
    used_first = dict.fromkeys((*names, *sorted(glyphs)))
    alike = {glyph: [name for name in used_first if glyphs[name] == glyph] for glyph in word}
    if math.prod(math.perm(len(copies), word.count(glyph)) for glyph, copies in alike.items()) > MAX_READINGS:
        raise InputError(
            f"{''.join(word)} repeats its letters too often: over {MAX_READINGS} choices of blocks spell it."
        )
    for choice in product(*(permutations(copies, word.count(glyph)) for glyph, copies in alike.items())):
        chosen = dict(zip(alike, map(iter, choice), strict=True))
        yield [next(chosen[glyph]) for glyph in word]


def links(names: Sequence[str], layout: Layout) -> list[Fact]:
    """The facts that put these blocks in a row from the left, or in a tower from the top."""
    return [Fact(_LINKS[layout], pair) for pair in pairwise(names)]


def _facts(names: Sequence[str], layout: Layout) -> list[Fact]:
    foot = [Fact(OnTable.name, (names[-1],))] if layout == "tower" else []
    return [*links(names, layout), *foot, *(Fact(Readable.name, (name,)) for name in names)]


def spelling_goal(names: Sequence[str], layout: Layout, blocks: Sequence[Block]) -> Formula:
    """The goal that the blocks `names`, or any of `blocks` that look the same, stand readable in this order.

    No picture tells one L from another, so either may come first.
    """
    ways = [_facts(reading, layout) for reading in _readings(names, blocks)]
    shared = [fact for fact in ways[0] if all(fact in way for way in ways)]
    if len(ways) == 1:
        return joined(And, shared)
    choice = Or(tuple(joined(And, (fact for fact in way if fact not in shared)) for way in ways))
    return joined(And, [*shared, choice])


def _ways(goal: Formula) -> list[frozenset[Formula]]:
    """The goal as sets of parts, one set for each option of its `or`, if it has just one."""
    parts = parts_of(goal, And)
    choices = [part for part in parts if isinstance(part, Or)]
    if len(choices) != 1:
        return [frozenset(parts)]
    shared = frozenset(parts) - set(choices)
    return [shared.union(parts_of(option, And)) for option in choices[0].parts]


def _chain(parts: frozenset[Formula], layout: Layout) -> list[str]:
    """The blocks in reading order if the parts link them into one line; else none."""
    links = sorted(part.args for part in parts if isinstance(part, Fact) and part.name == _LINKS[layout])
    following = {one: other for one, other in links}  # noqa: C416
    names = sorted(following.keys() - following.values())
    if len(names) != 1:
        return []
    while names[-1] in following:
        names.append(following.pop(names[-1]))
    return names if len(set(names)) == len(names) else []


def spelt_word(goal: Formula, blocks: Sequence[Block]) -> tuple[list[str], Layout] | None:
    """The `names` and the `layout` for which `spelling_goal` means the same as this goal, if there are such."""
    ways = _ways(goal)
    glyphs = {block.name: block.glyph for block in blocks}
    for layout in get_args(Layout):
        names = _chain(ways[0], layout) if ways else []
        if not names or not all(map(glyphs.get, names)):
            continue
        try:
            if set(_ways(spelling_goal(names, layout, blocks))) == set(ways):
                return names, layout
        except InputError:  # too many readings, which this goal can't have listed
            continue
    return None
