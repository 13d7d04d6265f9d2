"""What a high level's checkpoint says of it."""

from typing import Annotated

from pydantic import Field, JsonValue

from toyblocks.config.settings import Settings
from toyblocks.learning.models.checkpoints import RunDescription
from toyblocks.learning.settings import Depth, Width

MOST_WORDS = 4096  # in a vocabulary; the rarest others count as unknown

Side = Annotated[int, Field(ge=1, le=16_384)]


class HighDesign(Settings):
    """All that is needed to build a trained high level again."""

    actions: tuple[str, ...] = Field(min_length=1, max_length=1000)
    """The action texts that it was taught."""
    words: tuple[str, ...] = Field(max_length=MOST_WORDS)
    """Those of the task texts that it was taught, but for colours and glyphs."""
    colours: tuple[str, ...] = Field(max_length=1000)
    """Those of the blocks that it was shown."""
    glyphs: tuple[str, ...] = Field(max_length=1000)
    block_size: tuple[float, float]
    """The least and the most edge, in metres, that it expects of a block."""
    camera: str
    """The one that it looks through, and that its points refer to."""
    camera_is_fixed: bool
    size: tuple[Side, Side]
    """The width and height of its data's pictures."""
    width: Width
    depth: Depth
    robot: dict[str, JsonValue]
    """The robot of its data, as `Robot.to_json` gives it."""

    @property
    def looks(self) -> tuple[str, ...]:
        """What a block can be called by."""
        return self.colours + self.glyphs


class HighDescription(RunDescription):
    """The content of high.json."""

    description_file = "high.json"
    weights_file = "high.safetensors"

    design: HighDesign
