"""The ways in which a goal can be true, each as plain facts with no `or` left; or why there is none."""

from toyblocks.tasks.goals.search import (
    MAX_ALTERNATIVES,
    Impossible,
    TooIntricate,
    alternatives,
    negations_inward,
    targets_in,
)
from toyblocks.tasks.goals.targets import Target

__all__ = ["MAX_ALTERNATIVES", "Impossible", "Target", "TooIntricate", "alternatives", "negations_inward", "targets_in"]
