"""How much more often one policy succeeds than another in the same scenes."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from toyblocks.evaluation.results.summary import wilson


class Difference(NamedTuple):
    """Of two success rates, with its 95% interval."""

    value: float
    low: float
    high: float


def _correlation(first: Sequence[bool], second: Sequence[bool]) -> float:
    """The phi coefficient of the pairs. A positive one is shrunk, which keeps the interval's coverage near 95%."""
    pairs = Counter(zip(first, second, strict=True))
    count = len(first)
    spread = math.sqrt(math.prod(sum(outcomes) * (count - sum(outcomes)) for outcomes in (first, second)))
    agreement: float = pairs[True, True] * pairs[False, False] - pairs[True, False] * pairs[False, True]
    if agreement > 0:
        agreement = max(agreement - count / 2, 0)
    return agreement / spread if spread else 0.0


def paired_difference(first: Sequence[bool], second: Sequence[bool]) -> Difference:
    """The rate of `first` less that of `second`, whose outcomes are of the same scenes in the same order.

    The interval is Newcombe's for paired proportions: it adds the arms of both Wilson intervals, as correlated errors.
    """
    correlation = _correlation(first, second)

    def arms(outcomes: Sequence[bool]) -> tuple[float, float]:
        rate = sum(outcomes) / len(outcomes)
        low, high = wilson(sum(outcomes), len(outcomes))
        return rate - low, high - rate

    def added(one: float, other: float) -> float:
        return math.sqrt(one**2 - 2 * correlation * one * other + other**2)

    first_down, first_up = arms(first)
    second_down, second_up = arms(second)
    value = (sum(first) - sum(second)) / len(first)
    return Difference(value, value - added(first_down, second_up), value + added(first_up, second_down))
