"""The figures of metrics.json, from the results of episodes."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import NormalDist, fmean
from typing import Any

from toyblocks.evaluation.results.metrics import Result

Z = NormalDist().inv_cdf(0.975)


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a success rate."""
    centre, half = successes + Z**2 / 2, Z * math.sqrt(successes * (trials - successes) / max(trials, 1) + Z**2 / 4)
    low, high = ((centre + side * half) / (trials + Z**2) for side in (-1, 1))
    return (low if successes else 0.0), (high if successes < trials else 1.0)


def _rate(successes: int, trials: int, counted: str = "episodes") -> dict[str, Any]:
    rate = {"success_rate": successes / trials if trials else None, "interval": list(wilson(successes, trials))}
    return {**rate, "successes": successes, counted: trials}


def _success(results: Sequence[Result]) -> dict[str, Any]:
    return _rate(sum(result.success for result in results), len(results))


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _grouped(results: Sequence[Result], field: str, describe: Callable[[list[Result]], Any]) -> dict[str, Any]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(getattr(result, field), []).append(result)
    return {name: describe(group) for name, group in groups.items()}


def _attempts(episodes: Iterable[Mapping[str, list[int]]], words: int) -> dict[str, Any]:
    """Rates by the first words of the action text."""
    successes, attempts = Counter[str](), Counter[str]()
    for counts in episodes:
        for action, (good, tried) in counts.items():
            name = " ".join(action.split()[:words])
            successes[name] += good
            attempts[name] += tried
    return {name: _rate(successes[name], attempts[name], "attempts") for name in sorted(attempts)}


def _figures(results: Sequence[Result]) -> dict[str, Any]:
    means = ("progress", "best_progress", "jerk", "energy", "disturbed")
    knocked = [result for result in results if result.knocked]
    unmet = Counter(condition[1:].split()[0] for result in results for condition in result.unmet)
    return {
        **_success(results),
        **{name: _mean([getattr(result, name) for result in results]) for name in means},
        "seconds_to_finish": _mean([result.seconds for result in results if result.success]),
        "recovery": _success(knocked) if knocked else None,
        "divergence": max((result.divergence for result in results if result.divergence is not None), default=None),
        "skills": _attempts((result.skills for result in results), words=1),
        "first_tries": _attempts((result.first_tries for result in results), words=1),
        "actions": _attempts((result.skills for result in results), words=2),
        "outcomes": dict(Counter(result.outcome for result in results).most_common()),
        "unmet": dict(unmet.most_common()),
    }


def summarize(results: Sequence[Result]) -> dict[str, Any]:
    """Over all episodes, then by suite, and success by problem."""
    return _figures(results) | {
        "suites": _grouped(results, "suite", _figures),
        "problems": _grouped(results, "problem", _success),
    }
