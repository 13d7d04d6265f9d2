"""Reading clauses that are joined by 'and', 'or' and brackets."""

from dataclasses import dataclass

from toyblocks.errors import InputError
from toyblocks.tasks.language.cast import Cast
from toyblocks.tasks.language.clauses import EXAMPLES, ClauseReader
from toyblocks.tasks.language.matching import ENDS, JOINERS
from toyblocks.tasks.language.patterns import vocabulary
from toyblocks.tasks.language.words import sentence_tokens
from toyblocks.tasks.vocabulary import joined
from toyblocks.world.formulas import And, Formula, Or

MAX_DEPTH = 150  # of brackets, 'either' and 'both'


@dataclass(frozen=True)
class Reading:
    goal: Formula
    presupposed: tuple[Formula, ...]  # true at the start, as A on B is for 'take A off B'


class _Reader:
    """Recursive descent."""

    def __init__(self, clauses: ClauseReader) -> None:
        self._clauses = clauses
        self.presupposed: list[Formula] = []

    def text(self) -> Formula:
        sentences = []
        while self._clauses.kind:
            if self._clauses.take(".", ","):
                continue
            self._clauses.take("and")
            sentences.append(self._formula(depth=0))
            if self._clauses.kind not in (".", ""):
                raise self._clauses.stuck()
        if not sentences:
            raise InputError(f"it asks for nothing. Write as in {EXAMPLES}.")
        return joined(And, sentences)

    def _formula(self, depth: int) -> Formula:
        parts = [self._unit(depth)]
        joiners = set()
        while joiner := self._clauses.take(*JOINERS):
            if joiner == "," and self._clauses.kind in ENDS:  # left over from ', please'
                break
            joiners.add(joiner)
            parts.append(self._unit(depth))
        if "or" in joiners and joiners & {"and", "with"}:
            raise InputError("'and' and 'or' together can be read in two ways. Use brackets, or 'either ... or ...'.")
        return joined(Or if "or" in joiners else And, parts)

    def _unit(self, depth: int) -> Formula:
        if depth > MAX_DEPTH:
            raise InputError("it is nested too deeply.")
        opener = self._clauses.take("(", "either", "both")
        if not opener:
            clause = self._clauses.read()
            self.presupposed += clause.presupposed
            return joined(And, clause.wanted)
        if opener == "(":
            inside = self._formula(depth + 1)
            if self._clauses.take(")"):
                return inside
            raise InputError("a ')' is missing.") if self._clauses.kind in ENDS else self._clauses.stuck()
        parts = [self._unit(depth + 1)]
        while self._clauses.take("or" if opener == "either" else "and"):
            parts.append(self._unit(depth + 1))
        return joined(Or if opener == "either" else And, parts)


def read_sentences(text: str, cast: Cast) -> Reading:
    """What `text` says. The `cast` gains the blocks and regions that it mentions."""
    reader = _Reader(ClauseReader(sentence_tokens(text, cast.names, vocabulary()), cast))
    goal = reader.text()
    return Reading(goal, tuple(dict.fromkeys(reader.presupposed)))
