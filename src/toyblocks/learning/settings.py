"""How the reference policy is built and trained."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from toyblocks.config.settings import Settings
from toyblocks.world.clock import DEFAULT_FPS, Fps

Width = Annotated[int, Field(ge=16, le=4096)]
Depth = Annotated[int, Field(ge=1, le=32)]


class TrainSettings(Settings):
    """The options of `toyblocks train`."""

    input: Literal["poses", "images"] = "poses"
    """What the policy sees of the scene: block poses, or every camera's pictures."""
    demonstrations: int | None = Field(None, ge=1)
    """How many of the training split's to use, taken from the problems in turn. By default all."""
    recovery: bool = True
    """Learn from the tries that make good a failed one. The failed tries themselves are never imitated."""
    steps: int = Field(10_000, ge=1, le=100_000_000)
    """Gradient steps."""
    minutes: float | None = Field(None, gt=0, le=1_000_000)
    """A budget of CPU time, in place of `steps`."""
    batch_size: int | None = Field(None, ge=1, le=65_536)
    """Samples in each step. By default 256, or 128 of pictures."""
    learning_rate: float = Field(4e-3, gt=0, le=1)
    """At its peak, after which it falls to zero in a straight line."""
    width: Width = 128
    """Of the network's layers."""
    depth: Depth = 4
    """How many layers it has."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Decides the first weights, the order of the samples and the noise."""

    def with_default_batch(self, size: int) -> "TrainSettings":
        return self.model_copy(update={"batch_size": self.batch_size or size})


class Design(Settings):
    """All that is needed to build a trained policy again."""

    actions: tuple[str, ...] = Field(min_length=1, max_length=1000)
    """The action texts that it was taught."""
    cameras: tuple[str, ...] = Field(max_length=16)
    """The camera that the points refer to comes first. There are none if it is given block poses."""
    size: tuple[int, int] | None = None
    """The width and height of their pictures."""
    eyes: Literal["keypoints", "rays"] = "keypoints"
    """How it reads them. Format 1 has `keypoints`, which can be run but not trained."""
    wrist_cameras: tuple[str, ...] = Field((), max_length=16)
    """Those of `cameras` that ride on the hand."""
    width: Width
    depth: Depth
    robot: dict[str, JsonValue] | None = None
    """The robot of its data, as `Robot.to_json` gives it. Format 1 has none."""
    fps: Fps = DEFAULT_FPS
    """The rate of its data."""
