"""Finding a fact's pattern among a sentence's tokens."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from toyblocks.errors import InputError
from toyblocks.tasks.language.patterns import Pattern
from toyblocks.tasks.language.words import Token
from toyblocks.world.formulas import And, Fact, Formula, Or
from toyblocks.world.orientations import FACE_FRONT, FACE_UP, NAMES
from toyblocks.world.predicates import FACTS

JOINERS = ("and", "or", "with", ",")
ENDS = (".", ")", "")  # the last is the end of the text
PRONOUNS = ("it", "them")


@dataclass(frozen=True)
class Mentions:
    """'a and b', 'a or b', or one thing alone."""

    tokens: tuple[Token, ...]
    joiner: type[And] | type[Or] = And


@dataclass
class Match:
    pattern: Pattern
    first: Token  # of those that it covers
    end: int
    denied: bool = False  # by a `not` among its words
    slots: dict[str, Mentions] = field(default_factory=dict)  # in the order of the text


def kind_at(tokens: Sequence[Token], at: int) -> str:
    return tokens[at].kind if at < len(tokens) else ""


def _list_may_end(tokens: Sequence[Token], at: int, joiner: str) -> bool:
    """Whether a list that follows a preposition can end before `at`. If not, its last block begins a new clause."""
    following = kind_at(tokens, at)
    if following in ENDS:
        return True
    starts_clause = kind_at(tokens, at + 1) not in ("block", "region")
    return following in JOINERS and (starts_clause or (joiner == "or" and following != "or"))


def mentions_at(tokens: Sequence[Token], at: int, closes_clause: bool) -> tuple[Mentions, int]:
    """The longest list of things of one kind from `at`, and where it ends."""
    kind = tokens[at].kind
    listed = [tokens[at]]
    joiners = set()
    best = Mentions(tuple(listed)), at + 1
    while kind_at(tokens, at + 1) in ("and", "or", ",") and kind_at(tokens, at + 2) == kind:
        joiner = tokens[at + 1].kind
        joiners.add(joiner)
        at += 2
        listed.append(tokens[at])
        if not joiners >= {"and", "or"} and (not closes_clause or _list_may_end(tokens, at + 1, joiner)):
            best = Mentions(tuple(listed), Or if "or" in joiners else And), at + 1
    return best


def _match(pattern: Pattern, tokens: Sequence[Token], at: int) -> Match | None:
    if at >= len(tokens):
        return None
    match = Match(pattern, tokens[at], at)
    for index, word in enumerate(pattern.words):
        while index and kind_at(tokens, match.end) in ("is", "not"):
            match.denied ^= tokens[match.end].kind == "not"
            match.end += 1
        if match.end >= len(tokens):
            return None
        token = tokens[match.end]
        slot_kind = pattern.kind_of(word)
        is_last = index == len(pattern.words) - 1
        if slot_kind in ("block", "region") and token.kind == slot_kind and is_last:
            match.slots[word], match.end = mentions_at(tokens, match.end, closes_clause=True)
            continue
        if token.kind == slot_kind or (slot_kind == "block" and token.kind in PRONOUNS):
            match.slots[word] = Mentions((token,))
        elif slot_kind or word not in (token.kind, token.typed):
            return None
        match.end += 1
    return match


def longest_match(candidates: Iterable[Pattern], tokens: Sequence[Token], at: int, verb: str) -> Match | None:
    """The pattern that covers most tokens from `at`. One whose verb is `push` needs that verb."""
    usable = (pattern for pattern in candidates if pattern.verb != "push" or verb == "push")
    matches = [match for pattern in usable if (match := _match(pattern, tokens, at))]
    if not matches:
        return None
    best = max(matches, key=lambda match: match.end)
    for rival in matches:
        if rival.end == best.end and rival.pattern.predicate is not best.pattern.predicate:
            names = f"'{best.pattern.predicate.name}' and '{rival.pattern.predicate.name}'"
            raise InputError(f"the facts {names} are both said as '{best.first.typed}'. Write the goal in PDDL.")
    return best


def _only_fact_saying(slot: str, face: str, block: str) -> Fact:
    """The fact whose English has this one slot for a face."""
    about_a_face = (predicate for predicate in FACTS.values() if predicate.arguments == ("block", "face"))
    name = next(predicate.name for predicate in about_a_face if slot in predicate.english.statement)
    return Fact(name, (block, face))


def fact_with(pattern: Pattern, values: dict[str, str]) -> Formula:
    """The pattern's fact, with these values in its slots."""
    predicate = pattern.predicate
    args = [values.get(f"{{{index}}}", "") for index in range(len(predicate.arguments))]
    if predicate.arguments[-1] == "face":
        args[-1] = args[-1] or values.get("{up}") or values["{front}"]
    elif predicate.arguments[-1] == "orientation" and "{up}" in values:
        by_faces = dict(zip(zip(FACE_UP, FACE_FRONT, strict=True), NAMES, strict=True))
        args[-1] = by_faces.get((values["{up}"], values["{front}"]), "")
        if not args[-1]:
            # Faces that no orientation has together stay two facts, so that the refusal can name them.
            return And(tuple(_only_fact_saying(slot, values[slot], args[0]) for slot in ("{up}", "{front}")))
    elif predicate.arguments[-1] == "orientation":
        args[-1] = args[-1] or values["{orientation}"]
        if args[-1] not in NAMES:
            raise InputError(f"unknown orientation '{args[-1]}'. They are o1 to o24.")
    return Fact(predicate.name, tuple(args))
