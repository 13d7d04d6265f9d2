"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class ToyBlocksError(Exception):
    """A failure whose message says all that the user needs: shown without a traceback."""


class InputError(ToyBlocksError):
    """Bad input. The message names the file, the line or key, the cause and the nearest valid choice."""


def refuse_newer(what: object, version: int, known: int) -> None:
    """Refuse something stored in a format `version` beyond the last that is `known`."""
    if version > known:
        raise InputError(f"{what} was written by a newer ToyBlocks: upgrade to read it.")


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to `word`, or lists them if none is near."""
    options = list(choices)
    if near := get_close_matches(word[:100].lower(), options, n=1):
        return f"Did you mean '{near[0]}'?"
    return f"Choose from: {', '.join(options[:30])}{', ...' if len(options) > 30 else ''}."
