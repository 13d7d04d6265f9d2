"""The ways to say each fact, made from its English. Task text is written from the same templates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from toyblocks.tasks.language.synonyms import VERBS
from toyblocks.tasks.language.words import template_words
from toyblocks.world.predicates import FACTS, Predicate

_NAMED_SLOTS = {"{up}": "face", "{front}": "face", "{orientation}": "orientation"}


@dataclass(frozen=True)
class Pattern:
    """Key words and {slots} that say a fact: either a whole clause, or what follows the `subject`."""

    predicate: Predicate
    words: tuple[str, ...]
    subject: str = ""  # the slot that the subject fills; '' in a whole clause
    verb: str = ""  # the template's, if it is one of VERBS
    undoes: bool = False  # it says that the fact is false

    @property
    def is_source(self) -> bool:
        """Whether it says where a block comes from, as 'off B' does. The fact is then true at the start."""
        return self.undoes and self.verb != "put" and "something" not in self.words

    def kind_of(self, word: str) -> str:
        """The kind of token that fills the slot `word`; '' if it is no slot."""
        index = word.strip("{}")
        if word.startswith("{") and index.isdigit():
            return self.predicate.arguments[int(index)]
        return _NAMED_SLOTS.get(word, "")


def _pattern(predicate: Predicate, template: str, undoes: bool) -> Pattern:
    words = [word for word in template_words(template) if word != "is"]
    verb = words.pop(0) if words[0] in VERBS else ""
    whole = Pattern(predicate, tuple(words), verb=verb, undoes=undoes)
    if whole.kind_of(words[0]) != "block" or words[1:2] in ([], ["and"]):
        return whole
    subject, *rest = words
    return Pattern(predicate, tuple(rest[1:] if rest[0] == "with" else rest), subject, verb, undoes)


def _patterns_of(predicate: Predicate) -> Iterator[Pattern]:
    english = predicate.english
    for template in (english.statement, english.command, *english.also):
        yield _pattern(predicate, template, undoes=False)
    for template in filter(None, (english.undo, *english.also_undo)):
        yield _pattern(predicate, template, undoes=True)


@cache
def _patterns(predicates: tuple[Predicate, ...]) -> tuple[Pattern, ...]:
    return tuple(dict.fromkeys(pattern for predicate in predicates for pattern in _patterns_of(predicate)))


def patterns() -> tuple[Pattern, ...]:
    """Every way to say a fact that can be part of a goal."""
    return _patterns(tuple(predicate for predicate in FACTS.values() if predicate.in_goals))


def vocabulary() -> set[str]:
    """The words of all patterns."""
    return {word for pattern in patterns() for word in pattern.words if not pattern.kind_of(word)}
