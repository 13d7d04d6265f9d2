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
    """What the policy sees of the scene: block poses, or every camera's pictures with heatmaps."""
    demonstrations: int | None = Field(None, ge=1)
    """How many of the training split's to use, taken from the problems in turn. By default all."""
    recovery: bool = True
    """Learn from the tries that make good a failed one. The failed tries themselves are never imitated."""
    steps: int = Field(10_000, ge=1, le=100_000_000)
    """Gradient steps."""
    batch_size: int = Field(256, ge=1, le=65_536)
    """Samples in each."""
    learning_rate: float = Field(4e-3, gt=0, le=1)
    """At its peak, after which it falls to zero in a straight line."""
    width: Width = 128
    """Of the network's layers."""
    depth: Depth = 4
    """How many layers it has."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Decides the first weights, the order of the samples and the noise."""


class Design(Settings):
    """All that is needed to build a trained policy again."""

    actions: tuple[str, ...] = Field(min_length=1, max_length=1000)
    """The action texts that it was taught."""
    cameras: tuple[str, ...] = Field(max_length=16)
    """The camera that the points refer to comes first. There are none if it is given block poses."""
    size: tuple[int, int] | None = None
    """The width and height of their pictures."""
    width: Width
    depth: Depth
    robot: dict[str, JsonValue] | None = None
    """The robot of its data, as `Robot.to_json` gives it. Format 1 has none."""
    fps: Fps = DEFAULT_FPS
    """The rate of its data."""
