"""For `lerobot-eval --env.discover_packages_path=gym_toyblocks --env.type=toyblocks`."""

from dataclasses import dataclass
from typing import Any

from lerobot.envs.configs import EnvConfig

from gym_toyblocks import ENVIRONMENT
from toyblocks.world.clock import DEFAULT_FPS


@EnvConfig.register_subclass("toyblocks")
@dataclass
class ToyBlocksConfig(EnvConfig):
    """The options of `BlocksEnv`."""

    task: str | None = ENVIRONMENT.partition("/")[2]
    fps: int = DEFAULT_FPS  # replaced by that of the source
    source: str = ""  # an experiment, a PDDL problem, a goal sentence or a dataset
    suite: str | None = None
    look: str | None = None
    time_limit: float | None = None

    def __post_init__(self) -> None:
        if self.source:
            from toyblocks.evaluation.suites.loading import load_benchmark

            self.fps = load_benchmark(self.source, self.look).clock.fps

    @property
    def gym_kwargs(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in ("source", "suite", "look", "time_limit")}
        return options | {"render_mode": "rgb_array"}

    def sim_settings(self) -> dict[str, Any]:
        return super().sim_settings() | {"control_mode": "position", "semantics": "toyblocks-position-v1"}
