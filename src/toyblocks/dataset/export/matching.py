"""Making an export like someone's own recording, as LeRobot merges only datasets whose declarations are equal."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from toyblocks.dataset import layout
from toyblocks.dataset.columns import BOOKKEEPING, Columns, Feature, keys_of
from toyblocks.dataset.export.footage import Codec, Encoding
from toyblocks.dataset.writing.joining import Timing
from toyblocks.dataset.writing.writer import Description
from toyblocks.errors import InputError

ASPECT_TOLERANCE = 0.01  # relative: 854 x 480 is as wide as 16 : 9
#: Values that are this many times larger in one dataset than in the other are in other units.
UNIT_RATIO = 5


def _acts_as_it_observes(description: Description) -> bool:
    """Whether the action's dimensions have the names of the state's, as joint targets do."""
    action_names = description.features.get("action", {}).get("names")
    state_names = description.features.get("observation.state", {}).get("names")
    return bool(action_names) and action_names == state_names


class Counterpart:
    """What a LeRobot dataset of any origin declares."""

    def __init__(self, root: Path) -> None:
        if not (root / layout.INFO).is_file():
            raise InputError(f"--like {root} is not a LeRobot dataset: it has no {layout.INFO}.")
        self._root = root
        with layout.blaming(root / layout.INFO):
            info = layout.read_json(root / layout.INFO)
            features = {key: feature for key, feature in info["features"].items() if key not in BOOKKEEPING}
            self._description = Description(info["robot_type"], info["fps"], features)
            self.videos = keys_of(features, "video")

    def _unlike(self, reason: str) -> InputError:
        return InputError(f"It can't be made like {self._root}, {reason}.")

    def _video(self, key: str, ours: Feature) -> Feature:
        theirs = self._description.features[key]
        encoding = Encoding.of(theirs)
        pixel_format = theirs["info"]["video.pix_fmt"]
        if encoding.codec not in get_args(Codec.__value__) or pixel_format != ours["info"]["video.pix_fmt"]:
            raise self._unlike(f"whose {key} is {encoding.codec} in {pixel_format}: ours are h264 or av1 in yuv420p")
        width, height = encoding.size
        our_width, our_height = Encoding.of(ours).size
        if not math.isclose(width / height, our_width / our_height, rel_tol=ASPECT_TOLERANCE):
            shapes = f"{width} x {height}: pictures of {our_width} x {our_height} would be stretched"
            raise self._unlike(f"whose {key} is {shapes}. Film them with `render: {{size: [{width}, {height}]}}`")
        return encoding.applied_to(ours) | {"names": theirs["names"]}

    def _feature(self, key: str, ours: Feature) -> Feature:
        theirs = self._description.features[key]
        if theirs["dtype"] != ours["dtype"]:
            raise self._unlike(f"whose {key} is of type {theirs['dtype']}, not {ours['dtype']}")
        if ours["dtype"] == "video":
            return self._video(key, ours)
        if theirs["shape"] != ours["shape"]:
            raise self._unlike(f"whose {key} has the shape {theirs['shape']}, not {ours['shape']}")
        return theirs

    def _refuse_other_actions(self, ours: Description) -> None:
        """Our actions take the recording's names, after which nothing would tell tool poses from joint angles."""
        if _acts_as_it_observes(self._description) and not _acts_as_it_observes(ours):
            advice = "Generate it with `dataset: {action: joint_position}`"
            raise self._unlike(f"whose action is named as its state is, while ours is in another space. {advice}")

    def matched(self, ours: Description) -> Description:
        """`ours` with the recording's robot type, names of dimensions, codec and picture size."""
        theirs = self._description
        if theirs.fps != ours.fps:
            raise self._unlike(f"which has {theirs.fps} fps, not {ours.fps}. Generate it with `fps: {theirs.fps}`")
        if lacking := [key for key in theirs.features if key not in ours.features]:
            exported = ", ".join(ours.features)
            advice = " Name a camera anew with --camera OURS=THEIRS" if lacking[0] in self.videos else ""
            raise self._unlike(f"which has {lacking[0]}. The export has {exported}.{advice}".rstrip("."))
        if extra := [key for key in ours.features if key not in theirs.features]:
            raise self._unlike(f"which has no {extra[0]}")
        self._refuse_other_actions(ours)
        with layout.blaming(self._root / layout.INFO):
            features = {key: self._feature(key, ours.features[key]) for key in theirs.features}
        return replace(theirs, features=features)

    def timings(self) -> dict[str, Timing]:
        """Of each video's first file. LeRobot's tools that delete or split episodes change the time base."""
        timings = {}
        for key in self.videos:
            files = sorted(path for path in (self._root / "videos").rglob("*.mp4") if key in path.parts)
            if files:
                timings[key] = Timing.of_file(files[0])
        return timings

    def refuse_other_units(self, episode: Columns) -> None:
        """Compare one of our episodes with the recording's statistics, the arm and the gripper each by itself."""
        if not (self._root / layout.STATS).is_file():
            return
        with layout.blaming(self._root / layout.STATS):
            stats: Mapping = layout.read_json(self._root / layout.STATS)
            for key in episode.keys() & stats.keys():
                theirs = np.abs([stats[key]["min"], stats[key]["max"]]).max(axis=0)
                ours = np.abs(episode[key]).max(axis=0)
                for part, span in (("arm", slice(-1)), ("gripper", slice(-1, None))):
                    their_most = theirs[span].max(initial=0)
                    our_most = ours[span].max(initial=0)
                    if their_most > UNIT_RATIO * our_most > 0 or our_most > UNIT_RATIO * their_most > 0:
                        sizes = f"reaches {their_most:.3g} for the {part}, and ours {our_most:.3g}"
                        raise self._unlike(f"whose {key} {sizes}: the units differ. Another --layout may have them")
