"""The pictures of an evaluation's episode, drawn again while it plays: an evaluation stores few videos."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from toyblocks.evaluation.env.observations import Sensors
from toyblocks.evaluation.results.records import read_arrays
from toyblocks.evaluation.results.rollouts import read_case, read_whole_header


def policy_views(record: Path) -> dict[str, Callable[[range], Iterator[np.ndarray]]]:
    """For each camera, a function from rows to the pictures (H, W, 3) that the policy was shown in them."""
    header = read_whole_header(record)
    states = read_arrays(record)["qpos"]

    @cache  # on first use, so that a look which can't be drawn costs only the pictures
    def sensors() -> Sensors:
        return Sensors(read_case(record, header))

    def pictures(camera: str, rows: range) -> Iterator[np.ndarray]:
        for row in rows:
            yield sensors().pictures([camera], states[row], row)[camera]

    return {camera: partial(pictures, camera) for camera in header["cameras"]}
