"""Writing a goal in English, calling each block by how it looks."""

from collections.abc import Iterator, Sequence

from toyblocks.tasks.conjunctions import Condition, fact_of, listed
from toyblocks.tasks.goals import negations_inward
from toyblocks.tasks.language.phrases import ORDINALS, PHRASES
from toyblocks.tasks.vocabulary import joined, parts_of
from toyblocks.world.blocks import Block
from toyblocks.world.formulas import SIGNATURES, And, Fact, Formula, Not, Or, blocks_in
from toyblocks.world.orientations import FACE_FRONT, FACE_UP, GLYPH_FACE, NAMES

_TAKES_AN = (*"AEFHILMNORSX8", "orange", "eighth", "eleventh")


def look(block: Block) -> str:
    """'red', 'A' or '7'."""
    return block.glyph or block.colour


def _noun(block: Block, blocks: Sequence[Block]) -> str:
    """'the red block'; or 'a red block', if another of `blocks` looks the same."""
    alone = sum(look(other) == look(block) for other in blocks) <= 1
    return f"the {look(block)} block" if alone else _one_of(look(block))


def _one_of(words: str) -> str:
    return f"{'an' if words.split()[0] in _TAKES_AN else 'a'} {words} block"


def _tidy(formula: Formula) -> Formula:
    return joined(type(formula), map(_tidy, formula.parts)) if isinstance(formula, And | Or) else formula


def _runs(conditions: Sequence[Condition]) -> Iterator[list[Condition]]:
    """The conditions in runs that one command says: a tower from the top down, or all that must be readable."""
    left = list(conditions)

    def take(names: tuple[str, ...], position: int, block: str) -> Fact | None:
        facts = (one for one in left if isinstance(one, Fact) and one.name in names and one.args[position] == block)
        if found := next(facts, None):
            left.remove(found)
        return found

    while left:
        first = left.pop(0)
        if isinstance(first, Fact) and first.name in ("on", "on_table"):
            run = [first]
            while above := take(("on",), 1, run[0].args[0]):
                run.insert(0, above)
            while run[-1].name == "on" and (below := take(("on", "on_table"), 0, run[-1].args[1])):
                run.append(below)
            yield [*run]
        elif isinstance(first, Fact) and first.name == "readable":
            alike = [one for one in left if isinstance(one, Fact) and one.name == "readable"]
            left = [one for one in left if one not in alike]
            yield [first, *alike]
        else:
            yield [first]


class _Writer:
    """Remembers which look-alikes it has spoken of, so its methods are called in the order of the text."""

    def __init__(self, goal: Formula, blocks: Sequence[Block]) -> None:
        self.blocks = {block.name: block for block in blocks}
        self.in_goal = [look(self.blocks[name]) for name in blocks_in(goal)]
        self.spoken: dict[str, list[str]] = {}

    def block(self, name: str) -> str:
        word, first = look(self.blocks[name]), _noun(self.blocks[name], list(self.blocks.values()))
        spoken = self.spoken.setdefault(word, [])
        if name not in spoken:
            spoken.append(name)
            return first if len(spoken) == 1 else _one_of(f"{ORDINALS[len(spoken) - 1]} {word}")
        if self.in_goal.count(word) > 1:
            return f"the {ORDINALS[spoken.index(name)]} {word} block"
        return first if first.startswith("the ") else f"that {word} block"

    def face(self, name: str, face: str) -> str:
        glyph = self.blocks[name].glyph
        return f"its {'digit' if glyph.isdigit() else 'letter'}" if glyph and face == GLYPH_FACE else f"face {face}"

    def fill(self, template: str, fact: Fact) -> str:
        kind, subject, last = SIGNATURES[fact.name][-1], fact.args[0], fact.args[-1]
        up, front = (FACE_UP[NAMES.index(last)], FACE_FRONT[NAMES.index(last)]) if kind == "orientation" else [last] * 2
        names = map(self.block, fact.args[: SIGNATURES[fact.name].count("block")])
        return template.format(*names, up=self.face(subject, up), front=self.face(subject, front))

    def statement(self, formula: Formula, bracket: bool = False) -> str:
        if isinstance(formula, And):
            return "both " + " and ".join(self.statement(part, bracket=True) for part in formula.parts)
        if isinstance(formula, Or):
            text = "either " + ", or ".join(map(self.statement, formula.parts))
            return f"({text})" if bracket else text
        template = PHRASES[fact_of(formula).name].statement
        denial = template.replace(" is ", " is not ").replace(" has ", " does not have ")
        return self.fill(denial if isinstance(formula, Not) else template, fact_of(formula))

    def command(self, run: Sequence[Condition]) -> str:
        facts = [fact_of(one) for one in run]
        phrase = PHRASES[facts[0].name]
        if isinstance(run[0], Not):
            return self.fill(phrase.undo, facts[0]) if phrase.undo else f"make sure that {self.statement(run[0])}"
        if len(run) == 1:
            return self.fill(phrase.command, facts[0])
        if facts[0].name != "on":
            return phrase.command.format(listed(self.block(fact.args[0]) for fact in facts))
        top = self.block(facts[0].args[0])
        return " on ".join(
            [f"stack {top}", *(self.block(one.args[1]) if one.args[1:] else "the table" for one in facts)]
        )


def describe(goal: Formula, blocks: Sequence[Block]) -> str:
    """The task text, such as 'Put the red block on the A block.' Each `or` gets a sentence of its own."""
    writer, parts = _Writer(goal, blocks), parts_of(_tidy(negations_inward(goal)), And)
    commands = [writer.command(run) for run in _runs([one for one in parts if isinstance(one, Fact | Not)])]
    sentences = [f"{', '.join(commands[:-1])}, and {commands[-1]}"] if len(commands) > 1 else commands
    sentences += [f"make sure that {writer.statement(one)}" for one in parts if isinstance(one, Or)]
    return " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)
