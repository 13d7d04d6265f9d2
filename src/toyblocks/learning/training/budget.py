"""How long a run lasts, in steps or in CPU time, and the learning rate along the way."""

from toyblocks.learning.settings import TrainSettings

WARM_UP = 0.03  # of the steps, in which the learning rate rises to its peak
TIMED_WARM_UP = 100  # steps, where their number is not known beforehand


def share_spent(settings: TrainSettings, steps: int, cpu_seconds: float) -> float:
    """From 0 at the start of a run to 1 or more at its end. However little time it has, it takes one step."""
    if settings.minutes is None:
        return steps / settings.steps
    return cpu_seconds / (60 * settings.minutes) if steps else 0.0


def learning_rate(settings: TrainSettings, step: int, share: float) -> float:
    warm_up = WARM_UP * settings.steps if settings.minutes is None else TIMED_WARM_UP
    rising = (step + 1) / warm_up
    falling = max(1 - share, 0)
    return settings.learning_rate * min(rising, falling)
