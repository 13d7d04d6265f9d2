"""Verifying a dataset's structure, videos, statistics and labels, an episode at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from toyblocks.dataset.checks.episodes import label_faults, record_faults
from toyblocks.dataset.checks.grip import grip_faults
from toyblocks.dataset.checks.motion import motion_faults
from toyblocks.dataset.checks.provenance import ProvenanceCheck
from toyblocks.dataset.checks.statistics import StatisticsCheck
from toyblocks.dataset.checks.structure import StructureCheck, column_faults
from toyblocks.dataset.checks.videos import VideoCheck
from toyblocks.dataset.episodes import Episode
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
            if not named:
                yield fault
                continue
            noun = "episodes" if count > 1 else "episode"
            numbers = ", ".join(map(str, named))
            more = f" and {count - len(named)} more" if count > len(named) else ""
            yield f"{noun} {numbers}{more}: {fault}"


def _replay_faults(dataset: Dataset, episode: Episode) -> Iterator[str]:
    from toyblocks.dataset.checks.replay import replay_faults  # the simulator is slow to import

    yield from replay_faults(episode.rollout, dataset.backends)


class _Walk:
    """One pass through a dataset's episodes, for all the checks at once."""

    def __init__(self, dataset: Dataset, findings: _Findings, replay: bool) -> None:
        self._dataset = dataset
        self._findings = findings
        self._replay = replay
        self._structure = StructureCheck(dataset)
        self._statistics = StatisticsCheck(dataset)
        self._provenance = ProvenanceCheck(dataset)

    def _content_faults(self, stored: StoredEpisode, index: int) -> Iterator[str]:
        """Each check is noted apart, so that one which fails hides no other."""
        episode = self._dataset.restore(stored)
        self._findings.note(self._structure.split_faults(episode), index)
        self._findings.note(record_faults(self._dataset, stored, episode), index)
        self._findings.note(motion_faults(episode), index)
        self._findings.note(grip_faults(episode.rollout), index)
        self._findings.note(label_faults(self._dataset, stored, episode), index)
        self._findings.note(self._provenance.episode_faults(episode), index)
        if self._replay:
            yield from _replay_faults(self._dataset, episode)

    def faults(self) -> Iterator[str]:
        """Note each episode's faults, and yield those of the whole."""
        dataset = self._dataset
        note = self._findings.note
        if not note(self._structure.declaration_faults()):
            return  # nothing can be judged against declarations that are wrong
        note(self._provenance.load_record())
        note(self._provenance.load_problems())
        note(self._provenance.checksum_faults())
        has_statistics = note(self._statistics.load())
        with closing(VideoCheck(dataset)) as videos:
            for index, stored in enumerate(dataset.stored(statistics=True)):
                note(self._structure.episode_faults(stored), index)
                for key in dataset.videos:
                    note(videos.episode_faults(stored, key), index)
                if not note(column_faults(stored.rows, dataset.features), index):
                    has_statistics = False
                    continue
                note(self._content_faults(stored, index), index)
                if has_statistics:
                    note(self._statistics.episode_faults(stored), index)
        yield from self._structure.total_faults()
        yield from self._provenance.total_faults()
        if has_statistics:
            yield from self._statistics.total_faults()


def _faults(root: Path, findings: _Findings, replay: bool) -> Iterator[str]:
    yield from _Walk(Dataset(root), findings, replay).faults()


def check(path: Path | str, *, replay: bool = False) -> list[str]:
    """What is wrong with a merged or finished dataset: nothing, if it is sound.

    With `replay`, every episode is also simulated again. Raises InputError if `path` is no dataset at all, or if
    it needs a plug-in that is missing.
    """
    findings = _Findings(Path(path))
    findings.note(_faults(Path(path), findings, replay))
    return list(findings)
