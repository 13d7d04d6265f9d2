"""Which of a dataset's episodes are trained on, and which are held out."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from toyblocks.dataset.reading.reader import Dataset
from toyblocks.errors import InputError, suggest

MOST_HELD_OUT = 100  # demonstrations: more would only take longer to read
SPARED_SHARE = 0.05  # of the training split, where there is nothing else to hold out
FEWEST_TO_SPARE = 4  # demonstrations, below which all are needed to learn from

#: For each demonstration, the indices of the episodes that show it: one for each render pass and copy.
type _Shown = list[list[int]]


@dataclass(frozen=True)
class Selection:
    episodes: Collection[int]
    demonstrations: int  # all renders of a rollout are one

    @classmethod
    def of(cls, shown: _Shown) -> "Selection":
        return cls(frozenset(index for episodes in shown for index in episodes), len(shown))


def _in_turn(dataset: Dataset, split: str | None) -> _Shown:
    """A split's demonstrations, taken from the problems in turn, so that a longer beginning only adds to a shorter."""
    rollouts_so_far = Counter[str]()
    rank_in_problem: dict[str, int] = {}
    episodes: dict[str, list[int]] = {}
    for index, row in enumerate(dataset.facts(["problem", "rollout", "split"])):
        if split not in (None, row["split"]):
            continue
        if row["rollout"] not in episodes:
            rank_in_problem[row["rollout"]] = rollouts_so_far[row["problem"]]
            rollouts_so_far[row["problem"]] += 1
        episodes.setdefault(row["rollout"], []).append(index)
    return [episodes[rollout] for rollout in sorted(episodes, key=rank_in_problem.__getitem__)]


def _at_least(dataset: Dataset, split: str | None, count: int | None) -> _Shown:
    shown = _in_turn(dataset, split)
    if not shown:
        hint = suggest(split or "", sorted({row["split"] for row in dataset.facts(["split"])}))
        raise InputError(f"{dataset.root} has no '{split}' episodes. {hint}")
    if count is not None and not 0 < count <= len(shown):
        raise InputError(f"{dataset.root} has {len(shown)} demonstrations to choose from, not {count}.")
    return shown


def select(dataset: Dataset, split: str | None) -> Selection:
    """All of a split, or with None of the dataset."""
    return Selection.of(_at_least(dataset, split, None))


def train_and_held_out(dataset: Dataset, count: int | None, spare: bool = True) -> tuple[Selection, Selection]:
    """`count` demonstrations of the training split, by default all, and others in scenes that those don't show.

    The others are the validation split, or without one those that `count` leaves over. With neither, and if `spare`
    is set, a few of the training split are given up. So the second selection may be empty.
    """
    shown = _at_least(dataset, "train", count)
    validation = _in_turn(dataset, "validation")
    if count is None:
        count = len(shown)
        if spare and not validation and count >= FEWEST_TO_SPARE:
            count -= min(max(round(SPARED_SHARE * count), 1), MOST_HELD_OUT)
    held_out = validation or shown[count:]
    return Selection.of(shown[:count]), Selection.of(held_out[:MOST_HELD_OUT])
