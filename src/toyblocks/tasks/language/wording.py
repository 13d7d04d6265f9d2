"""Writing a goal in English, calling each block by how it looks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from toyblocks.tasks.generators.words import WORDS
from toyblocks.tasks.goals import negations_inward
from toyblocks.tasks.language.cast import look
from toyblocks.tasks.language.styles import PLAIN, Style, draw_style
from toyblocks.tasks.language.words import NUMBERS, ORDINALS
from toyblocks.tasks.spelling import spelt_word
from toyblocks.tasks.vocabulary import joined, listed, parts_of
from toyblocks.world.blocks import Block
from toyblocks.world.facts import holds
from toyblocks.world.formulas import And, Condition, Fact, Formula, Not, Or, blocks_in, fact_of, facts_in
from toyblocks.world.orientations import FACE_FRONT, FACE_UP, GLYPH_FACE, NAMES
from toyblocks.world.predicates import TABLE
from toyblocks.world.regions import region_named
from toyblocks.world.scene import Scene

_TAKES_AN = (*"AEFHILMNORSX8", "orange", "eighth", "eleventh")


def region_looks(goal: Formula, start: Scene | None) -> dict[str, str]:
    """Such as 'blue bin', for each region that the goal names."""
    names = (name for fact in facts_in(goal) for name in fact.regions)
    regions = (start.region(name) if start else region_named(name) for name in names)
    return {region.name: f"{region.colour} {region.kind}" for region in regions}


def tidy(formula: Formula) -> Formula:
    """The formula with `not` around facts only, and with no repeats or needless nesting."""
    formula = negations_inward(formula)
    return joined(type(formula), map(tidy, formula.parts)) if isinstance(formula, And | Or) else formula


def _support(condition: Condition) -> str | None:
    """The block or TABLE that the condition puts its first block on, if it says no more than that."""
    if isinstance(condition, Not) or condition.predicate.is_relation:
        return None
    return condition.predicate.supports(condition).get(condition.args[0])


def _tower_with(first: Fact, rest: Sequence[Condition]) -> list[Fact]:
    """The facts of the tower that `first` is part of, from the top down."""
    stacked = [fact_of(condition) for condition in rest if _support(condition)]
    tower = [first]
    while above := [fact for fact in stacked if _support(fact) == tower[0].args[0] and fact not in tower]:
        tower.insert(0, above[0])
    while below := [fact for fact in stacked if fact.args[0] == _support(tower[-1]) and fact not in tower]:
        tower.append(below[0])
    return tower


def _shares_a_command(first: Fact, other: Condition) -> bool:
    """Whether one command can say both, as in 'make A and B readable' and 'put A and B in the bin'."""
    if isinstance(other, Not) or other.name != first.name or other.args[1:] != first.args[1:]:
        return False
    is_about_one_block = set(first.predicate.arguments[1:]) <= {"region"}
    return is_about_one_block and not first.predicate.uncovered(first)


def _runs(conditions: Sequence[Condition]) -> Iterator[Sequence[Condition]]:
    """The conditions in runs that one command says."""
    rest = list(conditions)
    while rest:
        first = rest.pop(0)
        run: Sequence[Condition] = [first]
        if isinstance(first, Fact) and _support(first):
            run = _tower_with(first, rest)
        elif isinstance(first, Fact):
            run = [first, *(other for other in rest if _shares_a_command(first, other))]
        rest = [condition for condition in rest if condition not in run]
        yield run


class _Writer:
    """Remembers which look-alikes it has spoken of, so its methods are called in the order of the text."""

    def __init__(self, goal: Formula, blocks: Sequence[Block], start: Scene | None, style: Style) -> None:
        self._goal = goal
        self._start = start
        self._style = style
        self._blocks = {block.name: block for block in blocks}
        self._regions = region_looks(goal, start)
        self._in_scene = Counter(map(look, blocks))
        self._in_goal = Counter(look(self._blocks[name]) for name in blocks_in(goal))
        self._spoken: dict[str, list[str]] = {}

    def _block(self, name: str) -> str:
        word = look(self._blocks[name])
        noun = self._style.noun
        if self._in_scene[word] == 1:
            return self._style.only_block(word)
        spoken = self._spoken.setdefault(word, [])
        if name not in spoken:
            spoken.append(name)
            words = word if len(spoken) == 1 else f"{ORDINALS[len(spoken) - 1]} {word}"
            return f"{'an' if words.split()[0] in _TAKES_AN else 'a'} {words} {noun}"
        if self._in_goal[word] > 1:
            return f"the {ORDINALS[spoken.index(name)]} {word} {noun}"
        return f"that {word} {noun}"

    def _subjects(self, names: Sequence[str]) -> str:
        """Such as 'the A block and both red blocks'."""
        by_look: dict[str, list[str]] = {}
        for name in names:
            by_look.setdefault(look(self._blocks[name]), []).append(name)
        parts: list[str] = []
        for word, alike in by_look.items():
            if 1 < len(alike) == self._in_scene[word] and word not in self._spoken:
                self._spoken[word] = alike
                count = "both" if len(alike) == 2 else f"all {NUMBERS[len(alike)]}"
                parts.append(f"{count} {word} {self._style.noun}s")
            else:
                parts += map(self._block, alike)
        return listed(parts)

    def _face(self, name: str, face: str) -> str:
        glyph = self._blocks[name].glyph
        if glyph and face == GLYPH_FACE and (self._start is None or self._start.glyph_faces == "one"):
            return "its digit" if glyph.isdigit() else "its letter"
        return f"face {face}"

    def _fill(self, template: str, fact: Fact, subjects: Sequence[str] = ()) -> str:
        """The template for `fact`, said of all `subjects` if there are any."""
        subject = fact.args[0]
        last = fact.args[-1]
        up = front = last
        if fact.predicate.arguments[-1] == "orientation":
            up = FACE_UP[NAMES.index(last)]
            front = FACE_FRONT[NAMES.index(last)]
        said = dict(enumerate(fact.args))
        for index in sorted(said, key=lambda index: template.find(f"{{{index}}}")):
            kind = fact.predicate.arguments[index]
            if kind == "block":
                said[index] = self._subjects(subjects) if subjects and not index else self._block(said[index])
            elif kind == "region":
                said[index] = f"the {self._style.reworded(self._regions[said[index]])}"
            else:
                said[index] = self._face(subject, last) if kind == "face" else f"orientation {last}"
        faces = {"up": self._face(subject, up), "front": self._face(subject, front)}
        return self._style.reworded(template).format(*said.values(), **faces, orientation=f"orientation {last}")

    def statement(self, formula: Formula, bracket: bool = False) -> str:
        if isinstance(formula, And):
            return "both " + " and ".join(self.statement(part, bracket=True) for part in formula.parts)
        if isinstance(formula, Or):
            text = "either " + ", or ".join(map(self.statement, formula.parts))
            return f"({text})" if bracket else text
        fact = fact_of(formula)
        template = fact.predicate.english.statement
        if isinstance(formula, Not):
            template = template.replace(" is ", " is not ", 1).replace(" has ", " does not have ", 1)
        return self._fill(template, fact)

    def _undoing(self, denial: Not) -> str:
        """'Take A off B' says that A starts on B, so it is used only where that is known."""
        fact = fact_of(denial)
        is_so_at_start = holds(fact, self._start, strict=False) if self._start else denial == self._goal
        if fact.predicate.english.undo and is_so_at_start:
            return self._fill(fact.predicate.english.undo, fact)
        return f"make sure that {self.statement(denial)}"

    def command(self, run: Sequence[Condition]) -> str:
        first = run[0]
        if isinstance(first, Not):
            return self._undoing(first)
        if len(run) == 1 or not _support(first):
            return self._fill(first.predicate.english.command, first, [fact_of(one).args[0] for one in run])
        levels = [first.args[0], *map(_support, run)]
        names = ["the table" if level == TABLE else self._block(str(level)) for level in levels]
        return "stack " + self._style.reworded(" on ").join(names)


def _with_and(parts: Sequence[str]) -> str:
    return f"{', '.join(parts[:-1])}, and {parts[-1]}" if len(parts) > 1 else parts[0]


def _spelling(goal: Formula, blocks: Sequence[Block]) -> tuple[str, str] | None:
    """The word and the layout, if the goal is best said as spelling. A tower of any old glyphs is only a stack."""
    if not (found := spelt_word(goal, blocks)):
        return None
    names, layout = found
    glyphs = {block.name: block.glyph for block in blocks}
    word = "".join(glyphs[name] for name in names)
    has_choices = any(isinstance(part, Or) for part in parts_of(goal, And))
    is_a_word = any(word.lower() in words for words in WORDS.values())
    return (word, layout) if layout == "row" or has_choices or is_a_word else None


def _sentences(goal: Formula, blocks: Sequence[Block], start: Scene | None, style: Style) -> list[str]:
    if spelling := _spelling(goal, blocks):
        return [replace(style, states=False).framed(style.spelling(*spelling))]
    goal = tidy(goal)
    writer = _Writer(goal, blocks, start, style)
    parts = parts_of(goal, And)
    conditions = [part for part in parts if isinstance(part, Fact | Not)]
    clauses = list(map(writer.statement, conditions) if style.states else map(writer.command, _runs(conditions)))
    sentences = [style.framed(_with_and(clauses))] if clauses else []
    for choice in (part for part in parts if isinstance(part, Or)):
        statement = writer.statement(choice)
        sentences.append(style.framed(statement if style.states else f"make sure that {statement}"))
    return sentences


def describe(goal: Formula, blocks: Sequence[Block], start: Scene | None = None) -> str:
    """The task text, such as 'Put the red block on the A block.' Each `or` gets a sentence of its own."""
    return " ".join(_sentences(goal, blocks, start, PLAIN))


def paraphrase(
    goal: Formula, blocks: Sequence[Block], rng: np.random.Generator, held_out: bool = False, start: Scene | None = None
) -> str:
    """One of many wordings of the goal. Those that are `held_out` are never drawn otherwise."""
    return " ".join(_sentences(goal, blocks, start, draw_style(rng, held_out)))
