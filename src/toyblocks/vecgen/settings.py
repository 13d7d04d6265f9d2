"""How plans are carried out: the experiment's `execution`."""

from typing import Annotated, Literal

from pydantic import Field

from toyblocks.config.settings import Settings


class ExecutionSettings(Settings):
    """What happens when a skill's effect doesn't come true, and what goes wrong on purpose."""

    retry: Literal["rewind", "live"] = "rewind"
    """`rewind` goes back to before the skill, leaving clean demonstrations; `live` keeps the failed try, labelled."""

    retries: Annotated[int, Field(ge=0, le=20)] = 2
    """How often a skill is tried again with new parameters before the planner is asked again."""

    replans: Annotated[int, Field(ge=0, le=20)] = 3
    """How often an episode is planned again, from the scene as it is, before it counts as failed."""

    interrupted_grasps: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of grasps that close early, miss or drop the block on purpose, to be labelled and recovered from."""

    wander: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of skills in which the arm is led off its path and comes back. The actions show only the way back."""

    scenes_per_episode: Annotated[int, Field(ge=1, le=1000)] = 8
    """How many start scenes are tried for one episode before its problem counts as hopeless."""
