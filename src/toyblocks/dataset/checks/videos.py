"""Whether each episode finds its own frames in the video files."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av

from toyblocks.dataset import layout
from toyblocks.dataset.reading.reader import Dataset, StoredEpisode
from toyblocks.dataset.videos import TIME_TOLERANCE, checksum, decode, frame_number, video_feature
from toyblocks.robots.panda import FPS


class VideoCheck:
    """Keeps one file open per video feature, as opening a long one takes longer than reading an episode."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._open: dict[str, tuple[Path, av.container.InputContainer]] = {}

    def _container(self, key: str, path: Path) -> av.container.InputContainer:
        if key in self._open and self._open[key][0] != path:
            self._open.pop(key)[1].close()
        if key not in self._open:
            self._open[key] = (path, av.open(str(path)))
        return self._open[key][1]

    def episode_faults(self, stored: StoredEpisode, key: str) -> Iterator[str]:
        """Every encoded frame is compared with what was merged; the first and the last are also decoded."""
        name, length = layout.video_file(stored.entry, key), len(stored.rows)
        start, end = (stored.entry[f"videos/{key}/{edge}_timestamp"] for edge in ("from", "to"))
        first, merged = round(start * FPS), json.loads(stored.facts["checksums"]).get(key)
        if abs(end - start - length / FPS) > TIME_TOLERANCE:
            yield f"the time span of {key} is not the episode's length"
        with layout.blaming(self._dataset.root / name):
            container = self._container(key, self._dataset.root / name)
            container.seek(round(start * av.time_base))
            packets = [packet for packet in islice(container.demux(video=0), length) if packet.size]
            if [frame_number(packet) for packet in packets] != list(range(first, first + length)):
                yield f"{name} lacks frames, or they are not at the episode's times"
                return
            if checksum(packets) != merged:
                yield f"{name} does not hold this episode's pictures"
                return
            for moment in (start, start + (length - 1) / FPS):
                next(decode(container, moment, 1))
            if video_feature(container) != self._dataset.features[key]:
                yield f"{name} is not of the size and kind that {layout.INFO} declares"

    def close(self) -> None:
        for _, container in self._open.values():
            container.close()
