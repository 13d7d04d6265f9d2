"""Tables in Markdown."""

import re
from collections.abc import Sequence

from toyblocks.evaluation.results.summary import wilson


def escaped(text: str) -> str:
    """A user's text on one line, with nothing in it that Markdown would act on."""
    return re.sub(r"[\\`*_\[\]<>|&~]", r"\\\g<0>", " ".join(text.split()))


def percent_cell(successes: int, trials: int) -> str:
    """A rate and its 95% interval: `85 (64-95)`."""
    low, high = wilson(successes, trials)
    return f"{100 * successes / trials:.0f} ({100 * low:.0f}-{100 * high:.0f})"


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    rule = ["---"] * len(header)
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, rule, *rows))
