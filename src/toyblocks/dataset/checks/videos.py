"""Whether each episode finds its own frames in the video files."""

import json
from collections.abc import Iterator

from toyblocks.dataset import layout
from toyblocks.dataset.reading.reader import Dataset, StoredEpisode
from toyblocks.dataset.videos import TIME_TOLERANCE, OpenVideos, decode, encoded_frames, time_span, video_feature


class VideoCheck:
    """Give it every episode in order, then close it."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._videos = OpenVideos()

    def episode_faults(self, stored: StoredEpisode, key: str) -> Iterator[str]:
        """Every encoded frame is compared with what was merged; the first and the last are also decoded."""
        fps = self._dataset.fps
        length = len(stored.rows)
        start, end = time_span(stored.entry, key)
        if abs(end - start - length / fps) > TIME_TOLERANCE:
            yield f"the time span of {key} is not the episode's length"
        name = layout.video_file(stored.entry, key)
        path = self._dataset.root / name
        first = round(start * fps)
        merged_checksum = json.loads(stored.facts["checksums"]).get(key)
        with layout.blaming(path):
            container = self._videos.container(key, path)
            frames = encoded_frames(container, start, length)
            if not frames.are_frames(range(first, first + length), fps):
                yield f"{name} lacks frames, or they are not at the episode's times"
                return
            if frames.checksum() != merged_checksum:
                yield f"{name} does not hold this episode's pictures"
                return
            for moment in (start, start + (length - 1) / fps):
                next(decode(container, moment, 1, fps))
            if video_feature(frames.stream, fps) != self._dataset.features[key]:
                yield f"{name} is not of the size and kind that {layout.INFO} declares"

    def close(self) -> None:
        self._videos.close()
