"""The figures of metrics.json, from the results of episodes."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import NormalDist, fmean
from typing import Any

from toyblocks.evaluation.results.metrics import Result

Z = NormalDist().inv_cdf(0.975)  # standard deviations that hold 95% between them
AVERAGED = ("progress", "best_progress", "jerk", "energy", "disturbed")


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a success rate."""
    failures = trials - successes
    centre = successes + Z**2 / 2
    half_width = Z * math.sqrt(successes * failures / max(trials, 1) + Z**2 / 4)
    low = (centre - half_width) / (trials + Z**2) if successes else 0.0
    high = (centre + half_width) / (trials + Z**2) if failures else 1.0
    return low, high


def _rate(successes: int, trials: int, counted: str = "episodes") -> dict[str, Any]:
    return {
        "success_rate": successes / trials if trials else None,
        "interval": list(wilson(successes, trials)),
        "successes": successes,
        counted: trials,
    }


def _success(results: Sequence[Result]) -> dict[str, Any]:
    return _rate(sum(result.success for result in results), len(results))


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _grouped(results: Sequence[Result], field: str, describe: Callable[[list[Result]], Any]) -> dict[str, Any]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(getattr(result, field), []).append(result)
    return {name: describe(group) for name, group in groups.items()}


def _skill_name(action: str) -> str:
    name, _, _ = action.partition(" ")
    return name


def _kind_of(condition: str) -> str:
    """For a condition in PDDL: `on`, `not on`, `or`."""
    words = condition.replace("(", " ").replace(")", " ").split()
    return " ".join(words[:2]) if words[0] == "not" else words[0]


def _skill_rates(episodes: Iterable[Mapping[str, list[int]]], name_of: Callable[[str], str]) -> dict[str, Any]:
    """From each episode's successes and attempts by action text. Actions of the same name are counted together."""
    successes = Counter[str]()
    attempts = Counter[str]()
    for counts in episodes:
        for action, (good, tried) in counts.items():
            successes[name_of(action)] += good
            attempts[name_of(action)] += tried
    return {name: _rate(successes[name], attempts[name], "attempts") for name in sorted(attempts)}


def _figures(results: Sequence[Result]) -> dict[str, Any]:
    knocked = [result for result in results if result.knocked]
    unmet = Counter(_kind_of(condition) for result in results for condition in result.unmet)
    return {
        **_success(results),
        **{name: _mean([getattr(result, name) for result in results]) for name in AVERAGED},
        "seconds_to_finish": _mean([result.seconds for result in results if result.success]),
        "recovery": _success(knocked) if knocked else None,
        "divergence": max((result.divergence for result in results if result.divergence is not None), default=None),
        "skills": _skill_rates((result.skills for result in results), _skill_name),
        "first_tries": _skill_rates((result.first_tries for result in results), _skill_name),
        "actions": _skill_rates((result.skills for result in results), str),
        "outcomes": dict(Counter(result.outcome for result in results).most_common()),
        "unmet": dict(unmet.most_common()),
    }


def summarize(results: Sequence[Result]) -> dict[str, Any]:
    """Over all episodes, then by suite, and success by problem."""
    return _figures(results) | {
        "suites": _grouped(results, "suite", _figures),
        "problems": _grouped(results, "problem", _success),
    }
