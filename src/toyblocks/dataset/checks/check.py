"""Verifying a dataset's structure, videos, statistics and labels, an episode at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from toyblocks.dataset.checks.episodes import episode_faults
from toyblocks.dataset.checks.statistics import StatisticsCheck
from toyblocks.dataset.checks.structure import StructureCheck, column_faults
from toyblocks.dataset.checks.videos import VideoCheck
from toyblocks.dataset.layout import DamagedFileError, blaming
from toyblocks.dataset.reading.reader import Dataset, StoredEpisode

EPISODES_NAMED = 5  # for each fault; the rest are counted


class _Findings:
    """Each fault once, with the episodes that have it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._counts: Counter[str] = Counter()
        self._episodes: dict[str, list[int]] = defaultdict(list)

    def note(self, faults: Iterable[str], episode: int | None = None) -> bool:
        """Run a lazy check. A file that it cannot make sense of is a fault too. Returns whether there was none."""
        found = []
        try:
            with blaming(self._root):
                for fault in faults:
                    found.append(fault)  # one by one, to keep those that come before an error
        except DamagedFileError as error:
            found.append(str(error).rstrip("."))
        for fault in found:
            self._counts[fault] += 1
            if episode is not None and self._counts[fault] <= EPISODES_NAMED:
                self._episodes[fault].append(episode)
        return not found

    def __iter__(self) -> Iterator[str]:
        for fault, count in self._counts.items():
            named = self._episodes[fault]
            more = f" and {count - len(named)} more" if count > len(named) else ""
            yield f"episode{'s' * (count > 1)} {', '.join(map(str, named))}{more}: {fault}" if named else fault


def _content_faults(dataset: Dataset, stored: StoredEpisode, action: str | None, replay: bool) -> Iterator[str]:
    episode = dataset.restore(stored)
    yield from episode_faults(stored, episode, action)
    if replay:
        from toyblocks.dataset.checks.replay import (
            replay_faults,  # MuJoCo is slow to import, and most checks do without
        )

        yield from replay_faults(episode.rollout, dataset.backends)


def _walk(root: Path, findings: _Findings, replay: bool) -> Iterator[str]:
    """Note each episode's faults, and yield those of the whole."""
    dataset = Dataset(root)
    structure, statistics = StructureCheck(dataset), StatisticsCheck(dataset)
    if not findings.note(structure.declaration_faults()):
        return  # nothing can be judged against declarations that are wrong
    findings.note(structure.file_faults())
    comparable = findings.note(statistics.load())
    with closing(VideoCheck(dataset)) as videos:
        for index, stored in enumerate(dataset.stored(statistics=True)):
            findings.note(structure.episode_faults(stored), index)
            for key in dataset.videos:
                findings.note(videos.episode_faults(stored, key), index)
            if not findings.note(column_faults(stored.rows, dataset.features), index):
                comparable = False
                continue
            findings.note(_content_faults(dataset, stored, structure.action, replay), index)
            if comparable:
                findings.note(statistics.episode_faults(stored), index)
    yield from structure.total_faults()
    if comparable:
        yield from statistics.total_faults()


def check(path: Path | str, *, replay: bool = False) -> list[str]:
    """What is wrong with a merged or finished dataset: nothing, if it is sound.

    With `replay`, every episode is also simulated again. Raises InputError if `path` is no dataset at all.
    """
    findings = _Findings(Path(path))
    findings.note(_walk(Path(path), findings, replay))
    return list(findings)
