"""Reading a sentence's tokens as a formula."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product

from toyblocks.errors import InputError
from toyblocks.tasks.language.phrases import PHRASES
from toyblocks.tasks.language.words import Token, tokens
from toyblocks.tasks.pddl.sexpr import MAX_DEPTH
from toyblocks.tasks.vocabulary import joined
from toyblocks.world.formulas import And, Fact, Formula, Not, Or
from toyblocks.world.orientations import FACE_FRONT, FACE_UP, NAMES

EXAMPLES = "'red is on green', 'put A on the table', 'make 7 readable' or 'blue has face two up'"

_SLOTS = {"{0}": "block", "{1}": "block", "{up}": "face", "{front}": "face", "{orientation}": "orientation"}
_ENDS = (".", ")", "")

#: Each way of saying a fact, as token kinds and slots, the longest first.
_PATTERNS = sorted(
    dict.fromkeys(
        (name, tuple(token.kind for token in tokens(template) if token.kind != "with"))
        for name, phrase in PHRASES.items()
        for template in (phrase.statement, phrase.command, *phrase.also)
    ),
    key=lambda pattern: -len(pattern[1]),
)


@dataclass(frozen=True)
class _Blocks:
    """'a and b', or 'a or b'."""

    names: tuple[str, ...]
    kind: type[And] | type[Or] = And


@dataclass
class _Clause:
    end: int
    negated: bool = False
    blocks: dict[str, _Blocks] = field(default_factory=dict)  # by slot, in the order of speaking
    values: dict[str, str] = field(default_factory=dict)


def _fact(name: str, blocks: tuple[str, ...], values: dict[str, str]) -> Formula:
    if len(values) < 2:
        if (orientation := values.get("{orientation}", NAMES[0])) not in NAMES:
            raise InputError(f"unknown orientation '{orientation}'. They are o1 to o24.")
        return Fact(name, (*blocks, *values.values()))
    up, front = values["{up}"], values["{front}"]
    orientation = dict(zip(zip(FACE_UP, FACE_FRONT, strict=True), NAMES, strict=True)).get((up, front), "")
    # Faces that no orientation has together stay two facts, so that the refusal can name them.
    apart = And((Fact("face_up", (*blocks, up)), Fact("face_front", (*blocks, front))))
    return Fact(name, (*blocks, orientation)) if orientation else apart


class _Reader:
    """Recursive descent. Block tokens already hold the blocks' names."""

    def __init__(self, said: Sequence[Token]) -> None:
        self.said, self.at = said, 0
        self.subject: _Blocks | None = None  # of the clause before: what "it" means
        self.negated = False  # whether that clause was

    def kind(self, at: int) -> str:
        return self.said[at].kind if at < len(self.said) else ""

    def take(self, *kinds: str) -> str:
        kind = self.kind(self.at)
        self.at += kind in kinds
        return kind if kind in kinds else ""

    def stuck(self) -> InputError:
        rest = " ".join(dict.fromkeys(token.typed for token in self.said[self.at : self.at + 6] if token.kind != "."))
        return InputError(
            f"{f'cannot read the part {rest!r}' if rest else 'it ends too early'}. Write as in {EXAMPLES}."
        )

    def text(self) -> Formula:
        sentences = []
        while self.kind(self.at):
            if not self.take("."):
                self.take("and")
                sentences.append(self.formula(0))
                if self.kind(self.at) not in (".", ""):
                    raise self.stuck()
        if not sentences:
            raise InputError(f"it asks for nothing. Write as in {EXAMPLES}.")
        return joined(And, sentences)

    def formula(self, depth: int) -> Formula:
        parts, joiners = [self.unit(depth)], set()
        while joiner := self.take("and", "with", "or", ","):
            joiners.add(joiner)
            parts.append(self.unit(depth))
        if "or" in joiners and joiners & {"and", "with"}:
            raise InputError("'and' and 'or' together can be read in two ways. Use brackets, or 'either ... or ...'.")
        return joined(Or if "or" in joiners else And, parts)

    def unit(self, depth: int) -> Formula:
        if depth > 3 * MAX_DEPTH:
            raise InputError("it is nested too deeply.")
        opener = self.take("(", "either", "both")
        if not opener:
            return self.clauses()
        if opener == "(":
            inside = self.formula(depth + 1)
            if not self.take(")"):
                raise self.stuck() if self.kind(self.at) not in _ENDS else InputError("a ')' is missing.")
            return inside
        parts = [self.unit(depth + 1)]
        while self.take("or" if opener == "either" else "and"):
            parts.append(self.unit(depth + 1))
        return joined(Or if opener == "either" else And, parts)

    def blocks(self, at: int, may_end: Callable[[str, str], bool]) -> tuple[_Blocks, int]:
        """The longest list of blocks from `at` whose last joiner and next token `may_end` accepts."""
        names, best = [self.said[at].value], (_Blocks((self.said[at].value,)), at + 1)
        joiners = set()
        while self.kind(at + 1) in ("and", "or", ",") and self.kind(at + 2) == "block":
            joiners.add(self.kind(at + 1))
            at += 2
            names.append(self.said[at].value)
            if not joiners >= {"and", "or"} and may_end(self.kind(at - 1), self.kind(at + 1)):
                best = _Blocks(tuple(dict.fromkeys(names)), Or if "or" in joiners else And), at + 1
        return best

    def match(self, pattern: Sequence[str], subject: _Blocks | None, fresh: bool) -> _Clause | None:
        """`pattern` at the current token. A `subject` may stand in for the first block, if that is left out."""
        clause = _Clause(self.at)
        for index, wanted in enumerate(pattern):
            while self.kind(clause.end) == "not":
                clause.negated, clause.end = not clause.negated, clause.end + 1
            kind, first = self.kind(clause.end), not clause.blocks
            if _SLOTS.get(wanted) == "block" and kind == "block":
                # After the last block, "and c" may as well begin the next clause.
                last = index == len(pattern) - 1
                clause.blocks[wanted], clause.end = self.blocks(clause.end, _ends_clause if last else _ends_subject)
            elif _SLOTS.get(wanted) == "block" and first and subject and (kind == "it" or fresh or clause.negated):
                clause.blocks[wanted], clause.end = subject, clause.end + (kind == "it")
            elif kind == _SLOTS.get(wanted, wanted):
                if wanted in _SLOTS:
                    clause.values[wanted] = self.said[clause.end].value
                clause.end += 1
            else:
                return None
        return clause

    def clause(self, subject: _Blocks | None, fresh: bool, negated: bool = False) -> tuple[Formula, _Clause]:
        matches = ((name, found) for name, pattern in _PATTERNS if (found := self.match(pattern, subject, fresh)))
        name, found = max(matches, key=lambda match: match[1].end, default=("", None))
        if found is None:
            raise self.stuck()
        self.at, found.negated = found.end, found.negated != negated
        (slot, said_first), *others = found.blocks.items()

        def about(block: str) -> Formula:
            choices = {slot: (block,), **{other: blocks.names for other, blocks in others}}
            facts = (_fact(name, args, found.values) for args in product(*(choices[key] for key in sorted(choices))))
            formula = joined(others[0][1].kind if others else And, facts)
            return Not(formula) if found.negated else formula

        return joined(said_first.kind, map(about, said_first.names)), found

    def clauses(self) -> Formula:
        """One clause, with any opening such as 'pick up a and', and any tower that goes on from it."""
        # After a denial, a clause without a subject may or may not be denied as well: it has to name its block.
        start, subject, fresh = self.at, self.subject, not self.negated
        negated = bool(self.take("not"))
        if self.kind(self.at) == "block":
            opening, end = self.blocks(self.at, _ends_subject)
            if self.kind(end) == "with" or (self.kind(end), self.kind(end + 1)) == ("and", "it"):
                start, subject, fresh = end + 1, opening, True
        negated, self.at = negated and start > self.at, start
        formula, found = self.clause(subject, fresh, negated)
        parts, self.subject, self.negated = [formula], next(iter(found.blocks.values())), found.negated
        while self.kind(self.at) == "on" and self.kind(self.at - 1) == "block" and not found.negated:
            formula, found = self.clause(list(found.blocks.values())[-1], True)
            parts.append(formula)
        return joined(And, parts)


def _ends_subject(joiner: str, following: str) -> bool:
    return True


def _ends_clause(joiner: str, following: str) -> bool:
    return following in _ENDS or (joiner == "or" and following in ("and", "with", ","))


def read_formula(said: Sequence[Token]) -> Formula:
    """The formula that the tokens say. Each block token's value must be that block's name."""
    return _Reader(said).text()
