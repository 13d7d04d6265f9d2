"""The physical properties that vary from scene to scene: the experiment's `physics`."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, SerializerFunctionWrapHandler, model_serializer

from toyblocks.config.settings import Settings
from toyblocks.robots import Robot
from toyblocks.world.scene import default_robot

#: The settings for which a problem may bring a range of its own.
RANGES = ("block_size", "table_height", "friction", "finger_friction")
#: Those that follow from the robot unless they are given.
FROM_ROBOT = ("block_size", "table_height")


def _pair(value: Any) -> Any:
    values = tuple(value) if isinstance(value, list | tuple) else (value,)
    if len(values) not in (1, 2) or any(isinstance(one, bool | dict | None) for one in values):
        raise ValueError("expected one number or a range [low, high], with a point for decimals")
    return values[0], values[-1]


#: Reads one value as the range from it to itself.
VALUE_OR_RANGE = BeforeValidator(_pair)


def within(lowest: float, highest: float, unit: str = "") -> AfterValidator:
    """Checks that a range is in order and inside the limits."""

    def check(span: tuple[float, float]) -> tuple[float, float]:
        for value in span:
            if not lowest <= value <= highest:
                shown = str(value).removesuffix(".0")[:30]
                raise ValueError(f"{shown} is outside the limits, {lowest:g} to {highest:g} {unit}".strip())
        if span[0] > span[1]:
            raise ValueError(f"the low end comes first: write [{span[1]:g}, {span[0]:g}]")
        return span

    return AfterValidator(check)


class PhysicsSettings(Settings):
    """Each is a value or a range [low, high], from which every scene draws uniformly."""

    block_size: Annotated[tuple[float, float], VALUE_OR_RANGE, within(0.02, 0.06, "metres")] = (0.03, 0.05)
    """A block's edge in metres, from 0.02 to 0.06. The default follows from the robot; this one is the Panda's."""

    table_height: Annotated[tuple[float, float], VALUE_OR_RANGE, within(-0.15, 0.15, "metres")] = (-0.05, 0.05)
    """The height of the table's top above the robot's base in metres, from -0.15 to 0.15.
    The default follows from the robot; this one is the Panda's."""

    friction: Annotated[tuple[float, float], VALUE_OR_RANGE, within(0.05, 2.0)] = (0.2, 0.9)
    """Sliding friction between blocks, and between block and table, from 0.05 to 2."""

    finger_friction: Annotated[tuple[float, float], VALUE_OR_RANGE, within(0.05, 2.0)] = (1.0, 1.0)
    """Sliding friction between the finger pads and a block, from 0.05 to 2."""

    mixed_sizes: bool = False
    """Draw a size for each block, not one for the whole scene."""

    @model_serializer(mode="wrap")
    def _without_open_ranges(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A range that was left to the robot stays so when the settings are stored and read back."""
        return {key: value for key, value in serialize(self).items() if key not in self._open_ranges}

    @property
    def _open_ranges(self) -> list[str]:
        return [key for key in FROM_ROBOT if key not in self.model_fields_set]

    def for_robot(self, robot: Robot) -> "PhysicsSettings":
        """These settings, with the robot's ranges where none was given."""
        return self.model_copy(update={key: tuple(getattr(robot.workspace, key)) for key in self._open_ranges})

    def tallest_below(self, top: float) -> int:
        """The most blocks in one tower that stays below z = `top` in every scene."""
        return int((top - self.table_height[1]) / self.block_size[1] + 1e-9)  # one that just fits is not rounded away

    @property
    def tallest_tower(self) -> int:
        """The most blocks in one tower whose top the default robot reaches in every scene."""
        return self.tallest_below(default_robot().workspace.max_tower_top)
