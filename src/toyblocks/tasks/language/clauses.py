"""What one clause asks for, and what it takes to be true at the start.

A clause is `[not] [VERB] SUBJECT [that is WHERE] [is] [not] WHERE...`, or a whole pattern such as 'nothing is on A'.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from toyblocks.errors import InputError
from toyblocks.tasks.language.cast import Cast
from toyblocks.tasks.language.matching import (
    ENDS,
    JOINERS,
    PRONOUNS,
    Match,
    Mentions,
    fact_with,
    kind_at,
    longest_match,
    mentions_at,
)
from toyblocks.tasks.language.patterns import patterns
from toyblocks.tasks.language.synonyms import VERBS
from toyblocks.tasks.language.words import HOW_IT_ENDS, Token
from toyblocks.tasks.spelling import Layout, links, spelling_goal
from toyblocks.tasks.vocabulary import joined
from toyblocks.world.formulas import And, Fact, Formula, Not, Or, blocks_in, facts_in
from toyblocks.world.predicates import TABLE, OrientationPredicate
from toyblocks.world.regions import BIN

EXAMPLES = "'red is on green', 'put A in the blue bin', 'make 7 readable' or 'blue has face two up'"
NO_HOLDING = "holding a block is no goal. Say where it should end up, as in 'put red on green'."
SHOWN_TOKENS = 6  # of the part that a refusal quotes
#: On a table these may as well mean 'behind' and 'in front of'.
_VAGUE = ("above", "over", "below")
_ORDERS = ("bottom_up", "top_down", "left_to_right")


@dataclass(frozen=True)
class Names:
    """The blocks or regions that some mentions stand for."""

    names: tuple[str, ...]
    joiner: type[And] | type[Or] = And


@dataclass
class Clause:
    verb: str = ""
    subject: Names | None = None
    denied: bool = False
    is_definite: bool = False  # the subject begins with 'the', so what follows it may only say which block is meant
    wanted: list[Formula] = field(default_factory=list)
    presupposed: list[Formula] = field(default_factory=list)


def _is_on_table(formula: Formula) -> bool:
    """Whether the formula says no more than that blocks lie on the table."""
    facts = list(facts_in(formula))
    return all(len(fact.args) == 1 and TABLE in fact.predicate.supports(fact).values() for fact in facts)


def _says_where_to(preposition: Token) -> bool:
    """Whether it tells of a motion, as 'onto' does. 'Next to' and 'to the left of' only tell of a place."""
    has_to = not {"to", "onto", "into"}.isdisjoint(preposition.typed.split())
    return has_to and preposition.kind in ("to", "on", "in")


class ClauseReader:
    """Reads clauses from `at`, and remembers the last, which 'it' and left-out words refer to."""

    def __init__(self, tokens: Sequence[Token], cast: Cast) -> None:
        self.tokens = tokens
        self.at = 0
        self._cast = cast
        self._last = Clause()
        self._wholes = [pattern for pattern in patterns() if not pattern.subject]
        self._complements = [pattern for pattern in patterns() if pattern.subject]

    @property
    def kind(self) -> str:
        return kind_at(self.tokens, self.at)

    def take(self, *kinds: str) -> str:
        """Pass the next token if it is of one of these kinds. Returns its kind, or ''."""
        kind = self.kind
        if not kind or kind not in kinds:
            return ""
        self.at += 1
        return kind

    def stuck(self, start: int | None = None) -> InputError:
        """The refusal of the words from `start`, or from here."""
        start = self.at if start is None else start
        shown = [token for token in self.tokens[start : start + SHOWN_TOKENS] if token.kind != "."]
        if any(token.kind == "something" for token in shown):
            return InputError("which block is meant? Say 'the red block' or 'the A block'.")
        part = " ".join(dict.fromkeys(token.typed for token in shown))
        cause = f"cannot read the part {part!r}" if part else "it ends too early"
        return InputError(f"{cause}. Write as in {EXAMPLES}.")

    def read(self) -> Clause:
        """The next clause that asks for something, with any opening such as 'pick up A and'."""
        openings = []
        while not (clause := self._clause()).wanted:
            openings.append(clause)
            if not self.take("and", "with", ",", ".") or self.kind in ENDS:
                raise self._unfinished(clause)
        for opening in openings:
            assert opening.subject
            if not set(opening.subject.names) <= set(blocks_in(And(tuple(clause.wanted)))):
                raise self._unfinished(opening)
            clause.presupposed += opening.presupposed
        return clause

    def _unfinished(self, clause: Clause) -> InputError:
        if clause.verb in ("take", "lift") or clause.presupposed:
            return InputError(NO_HOLDING)
        if clause.verb == "stack" and clause.subject and len(clause.subject.names) > 1:
            return InputError("in which order? Add 'from bottom to top', or write as in 'stack A on B on C'.")
        return InputError(f"it doesn't say what should become of the block. {HOW_IT_ENDS}")

    def _clause(self) -> Clause:
        start = self.at
        clause = Clause(denied=bool(self.take("not")))
        clause.verb = self.take(*VERBS)
        if self.kind == "spell" and not clause.verb and not clause.denied:
            self._spelling(clause)
        elif not self._whole_pattern(clause):
            self._subject(clause, start)
            if self.kind in _ORDERS:
                self._in_order(clause, start)
            else:
                self._complements_of(clause, start)
        if not clause.wanted and (clause.denied or self.kind not in (*JOINERS, *ENDS)):
            raise self._no_complement(clause, start)
        self._last = clause
        return clause

    def _no_complement(self, clause: Clause, start: int) -> InputError:
        if self.kind == "to" and kind_at(self.tokens, self.at + 1) == "block":
            return InputError("'to' a block can be read in two ways. Write 'on' or 'next to'.")
        if self.kind in ("front", "up", "down", "back") and clause.verb:
            return self._unfinished(clause)
        return self.stuck(start + bool(clause.verb))

    def _spelling(self, clause: Clause) -> None:
        token = self.tokens[self.at]
        self.at += 1
        clause.subject = Names(self._cast.letters(token))
        layout: Layout = "tower" if token.variety == "tower" else "row"
        clause.wanted.append(spelling_goal(clause.subject.names, layout, self._cast.blocks))

    def _in_order(self, clause: Clause, start: int) -> None:
        """As in 'stack A, B and C from bottom to top'. Each block must have been named, or the order is unknown."""
        assert clause.subject
        names = clause.subject.names
        named = [token for token in self.tokens[start : self.at] if token.kind == "block" and not token.is_group]
        is_list = len(named) == len(names) > 1 and clause.subject.joiner is And
        verbs = ("put", "move") if self.kind == "left_to_right" else ("put", "stack")
        if not is_list or clause.denied or clause.verb not in verbs:
            raise self.stuck(start)
        order = self.take(*_ORDERS)
        if order == "left_to_right":
            clause.wanted += links(names, "row")
        else:
            clause.wanted += links(names if order == "top_down" else names[::-1], "tower")

    def _whole_pattern(self, clause: Clause) -> bool:
        match = longest_match(self._wholes, self.tokens, self.at, clause.verb)
        if not match or kind_at(self.tokens, match.end) not in (*JOINERS, *ENDS):
            return False
        self.at = match.end
        clause.denied ^= match.denied
        slots = self._slots(match)
        self._add(clause, match, slots)
        clause.subject = next(names for slot, names in slots.items() if match.pattern.kind_of(slot) == "block")
        return True

    def _subject(self, clause: Clause, start: int) -> None:
        if self.kind in PRONOUNS:
            clause.subject = self._antecedent(self.tokens[self.at])
            self.at += 1
        elif self.kind == "block":
            mentions, self.at = mentions_at(self.tokens, self.at, closes_clause=False)
            clause.subject = self._names(mentions)
            clause.is_definite = mentions.tokens[0].article == "the"
        elif self._last.subject and (not self._last.denied or clause.denied or clause.verb or self.kind == "is"):
            clause.subject = self._last.subject
        else:
            raise self.stuck(start)  # after a denial, a clause with no subject may or may not be denied as well
        follows_joiner = start > 0 and self.tokens[start - 1].kind in ("and", "or", ",")
        if follows_joiner and self._last.verb and not clause.verb and self.kind not in ("is", "not", "that"):
            # As in 'push a to b and c to d'.
            if self._last.denied and not clause.denied:
                raise self.stuck(start)
            clause.verb = self._last.verb if self._last.wanted else ""

    def _antecedent(self, pronoun: Token) -> Names:
        subject = self._last.subject
        if subject and pronoun.kind == "them" and len(subject.names) == 1:
            subject = Names(blocks_in(And(tuple(self._last.wanted))))
        if not subject or subject.joiner is Or or (len(subject.names) > 1) != (pronoun.kind == "them"):
            raise InputError(f"what is '{pronoun.typed}'? Name the block again.")
        return subject

    def _names(self, mentions: Mentions) -> Names:
        names: list[str] = []
        for token in mentions.tokens:
            if token.kind == "block":
                if token.is_group and mentions.joiner is Or:
                    raise InputError(f"'{token.typed}' with 'or' can be read in two ways. Write each case out.")
                names += self._cast.mentioned(token)
            elif token.kind in PRONOUNS:
                names += self._antecedent(token).names
            else:
                names.append(self._cast.region(token) if token.kind == "region" else token.value)
        return Names(tuple(dict.fromkeys(names)), mentions.joiner)

    def _slots(self, match: Match, subject: Names | None = None) -> dict[str, Names]:
        """What fills each slot, the subject first."""
        slots = {match.pattern.subject: subject} if subject else {}
        return slots | {slot: self._names(mentions) for slot, mentions in match.slots.items()}

    def _complement(self, verb: str) -> Match | None:
        """The pattern that follows a subject, after any 'is' and 'not'."""
        at = self.at
        denied = False
        while kind_at(self.tokens, at) in ("is", "not"):
            denied ^= self.tokens[at].kind == "not"
            at += 1
        match = longest_match(self._complements, self.tokens, at, verb)
        if match:
            match.denied ^= denied
            self.at = match.end
        return match

    def _relative(self, clause: Clause, about: Names) -> None:
        """'that is on B' tells which block is meant, by how it stands at the start."""
        if self.take("that"):
            start = self.at
            if not (match := self._complement("")):
                raise self.stuck(start - 1)
            described = Clause(denied=match.denied)
            self._add(described, match, self._slots(match, about))
            clause.presupposed += described.wanted

    def _complements_of(self, clause: Clause, start: int) -> None:
        assert clause.subject
        self._relative(clause, clause.subject)
        if clause.verb and not (clause.verb == "turn" and self.kind == "up"):
            self.take("up", "down", "over", "back")
        if clause.verb == "turn":
            self.take("to")
        while match := self._complement(clause.verb):
            clause.denied ^= match.denied
            slots = self._slots(match, clause.subject)
            asked = len(clause.wanted)
            self._add(clause, match, slots)
            *_, last = slots.values()
            ends_in_block = self.tokens[self.at - 1].kind == "block"
            if ends_in_block:
                self._relative(clause, last)
            says_where_from = match.pattern.is_source or len(clause.wanted) == asked
            if clause.denied or self.kind == "is":
                return
            if ends_in_block and not says_where_from:
                self._tower(clause, last, start)
                return
            if not says_where_from and not _is_on_table(clause.wanted[-1]):
                return

    def _tower(self, clause: Clause, top: Names, start: int) -> None:
        """What goes on from 'A on B', as in 'stack A on B on C' and 'A on B, which is on the table'."""
        while self.tokens[self.at - 1].kind == "block" and self.kind in ("on", "which"):
            is_tower = clause.verb == "stack" or not clause.is_definite
            if not self.take("which") and not is_tower:
                raise InputError(
                    "it can be read in two ways. For a tower write 'stack A on B on C', and else 'take A off B and"
                    " put it on C'."
                )
            if not (match := self._complement("")):
                raise self.stuck(start)
            slots = self._slots(match, top)
            lower = Clause(denied=match.denied)
            self._add(lower, match, slots)
            clause.wanted += lower.wanted
            *_, top = slots.values()

    def _add(self, clause: Clause, match: Match, slots: dict[str, Names]) -> None:
        """Add what the match says to the clause."""
        pattern = match.pattern
        self._check_verb(clause, match)
        self._check_lists(clause, match, slots)
        is_ordered = bool(clause.verb or not pattern.subject) and not clause.denied
        is_taken = clause.verb in ("take", "lift") and bool(pattern.subject) and not pattern.undoes
        says_which_block = is_taken and not clause.denied and not _says_where_to(match.first)
        if (pattern.is_source and is_ordered) or says_which_block:
            before = _facts(match, slots, negated=False)
            clause.presupposed.append(before)
            # 'Take A off the table' and 'pick up the A on B' leave A in the gripper.
            leaves_it = pattern.undoes or (clause.verb == "take" and match.first.kind in ("on", "in"))
            if leaves_it and not _is_on_table(before):
                clause.wanted.append(_facts(match, slots, negated=True))
            return
        formula = _facts(match, slots, negated=pattern.undoes != clause.denied)
        if pattern.is_source and _is_on_table(formula):
            raise InputError("'off the table' can be read in two ways. Write 'is not on the table' for a block on top.")
        clause.wanted.append(formula)

    def _check_verb(self, clause: Clause, match: Match) -> None:
        predicate = match.pattern.predicate
        regions = [token for mentions in match.slots.values() for token in mentions.tokens if token.kind == "region"]
        has_bin = any(token.variety == BIN for token in regions)
        if has_bin and match.first.kind == "on":
            raise InputError("nothing can stand on a bin. Write 'in'.")
        if match.pattern.undoes:
            return
        if clause.verb == "push" and (predicate.stacks or has_bin):
            raise InputError(
                "a block that is pushed stays on the table. Write 'put ... on', 'behind' or 'in front of'."
            )
        if clause.verb == "move" and match.first.typed.endswith(_VAGUE):
            raise InputError(f"'{match.first.typed}' can be read in two ways. Write 'on', 'behind' or 'in front of'.")
        if clause.verb == "turn" and not isinstance(predicate, OrientationPredicate) and match.pattern.verb != "turn":
            raise self._unfinished(clause)

    def _check_lists(self, clause: Clause, match: Match, slots: dict[str, Names]) -> None:
        for slot, mentions in match.slots.items():
            is_either = mentions.joiner is Or
            if len(mentions.tokens) > 1 and clause.denied != match.pattern.undoes and is_either != clause.denied:
                cases = f" {'or' if is_either else 'and'} ".join(slots[slot].names)
                raise InputError(f"denying '{cases}' can be read in two ways. Write a clause for each.")


def _choices(slots: dict[str, Names]) -> Iterator[dict[str, str]]:
    for values in product(*(names.names for names in slots.values())):
        yield dict(zip(slots, values, strict=True))


def _facts(match: Match, slots: dict[str, Names], negated: bool) -> Formula:
    """The fact for each filling of the slots. Negated, it says of each subject that none of its facts holds."""
    (first_slot, first), *others = slots.items()
    joiner = Or if any(names.joiner is Or for _, names in others) else And
    parts = []
    for name in first.names:
        facts = [fact_with(match.pattern, values) for values in _choices({**slots, first_slot: Names((name,))})]
        if any(len(names.names) > 1 for names in slots.values()):  # in 'all blocks left of A', A is not meant
            facts = [fact for fact in facts if not _relates_block_to_itself(fact)]
        if not facts:
            continue
        if negated and joiner is And:
            parts.append(joined(And, map(Not, facts)))
        else:
            parts.append(Not(joined(Or, facts)) if negated else joined(joiner, facts))
    return joined(first.joiner, parts)


def _relates_block_to_itself(formula: Formula) -> bool:
    return isinstance(formula, Fact) and len(set(formula.blocks)) < len(formula.blocks)
