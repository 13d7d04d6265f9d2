"""How policies are evaluated: the experiment's `evaluation`, and the options of `toyblocks eval`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field, ValidationError, ValidationInfo, field_validator

from toyblocks.config.settings import Name, Settings
from toyblocks.errors import InputError, suggest

#: `recorded` is a dataset's own episodes, `nominal` is new ones like them, and each of the rest changes one thing.
type Suite = Literal[
    "recorded", "nominal", "lighting", "camera_pose", "unseen_glyphs", "distractors", "occlusion", "friction",
    "block_size", "gravity", "sensor_noise", "control_rate", "latency", "knock", "paraphrases",
]  # fmt: skip
SUITES: tuple[str, ...] = get_args(Suite.__value__)
RECORDED = "recorded"
NOMINAL = "nominal"
#: What `all` stands for.
ALL_SUITES = tuple(suite for suite in SUITES if suite != RECORDED)

BUILT_IN = ("expert", "noop", "replay")
MAX_SECONDS = 900.0  # of simulated time in one episode
#: The settings that decide what happens in an episode.
DECISIVE = {"seed", "time_limit", "oracle", "high", "horizon", "layout"}
#: Those that never change a result.
PACING = {"batch_size", "timeout"}
#: The experiment's keys, beside its sections, that an experiment which recovers from a policy's failures must share.
RIG_KEYS = ("robot", "fps", "glyph_faces", "plugins")

_OBJECT = re.compile(r"(.+\.py|\w+(\.\w+)*):[^\W\d]\w*(\.\w+)*")  # file.py:object or module:object


def _suite_names(names: Any) -> tuple[str, ...]:
    """The suites that a name, a list of names or `all` stand for, each once."""
    entries = names if isinstance(names, list | tuple) else [names]
    text = " ".join(map(str, entries)).lower().replace("-", "_").replace(",", " ")
    if not text.split():
        raise ValueError(f"name at least one suite, such as '{NOMINAL}' or 'all'.")
    suites: list[str] = []
    for word in text.split():
        if word not in (*SUITES, "all"):
            raise ValueError(f"unknown suite '{word[:60]}'. {suggest(word, (*SUITES, 'all'))}")
        suites += ALL_SUITES if word == "all" else [word]
    return tuple(dict.fromkeys(suites))


def _near_miss(policy: str) -> str:
    """The question whether a built-in policy was meant, if one has nearly this name."""
    hint = suggest(policy, BUILT_IN)
    return hint if hint.startswith("Did you mean") else ""


def policy_kind(policy: str) -> str:
    """One of BUILT_IN, or `server`, `object` or `checkpoint`."""
    if policy in BUILT_IN:
        return policy
    if re.match(r"wss?://", policy, re.IGNORECASE):
        return "server"
    if policy.endswith(".py"):
        raise InputError(f"Name the policy in that file too, as in '{policy[:200]}:Policy'.")
    if os.path.lexists(policy):
        return "checkpoint"
    if _OBJECT.fullmatch(policy):
        return "object"
    hint = _near_miss(policy) or f"Built in: {', '.join(BUILT_IN)}."
    raise InputError(
        f"'{policy[:200]}' is no built-in policy, checkpoint folder, module:object or ws://host:port. {hint}"
    )


def _anchored(policy: str, folder: Path) -> str:
    """With the checkpoint or the module that lies in `folder` as an absolute path."""
    if policy in BUILT_IN or "://" in policy:
        return policy
    if ":" in policy:
        module, _, name = policy.rpartition(":")
        file = folder / f"{module.removesuffix('.py')}.py"
        return f"{file.absolute()}:{name}" if file.is_file() else policy
    # A checkpoint may not be trained yet, so only a near miss of a built-in name is refused here.
    is_bare_word = "/" not in policy and not os.path.lexists(folder / policy)
    if is_bare_word and (hint := _near_miss(policy)):
        raise ValueError(f"there is no policy '{policy[:60]}'. {hint}")
    return str((folder / Path(policy).expanduser()).absolute())


def _file_folder(info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder") or ".")


class RunSettings(Settings):
    """What a run asks of any policy."""

    suites: tuple[Suite, ...] = Field(("nominal",), min_length=1)
    """The [suites](evaluation.md#suites) to run, or `all`."""
    episodes: int | None = Field(None, ge=1, le=1_000_000)
    """Episodes per suite, taken from the problems in turn. By default as many as the experiment generates."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Picks the scenes. Whatever its value, they are none of those that generation draws."""
    time_limit: float | None = Field(None, gt=0, le=MAX_SECONDS)
    """Simulated seconds per episode. By default 20, plus 18 per fact of the goal and 5 per block."""
    oracle: Literal["none", "high", "low"] = "none"
    """`high`: the planner gives the policy action text and points. `low`: our skills carry out the policy's."""
    high: str | None = Field(None, min_length=1)
    """The high level that commands the policy: a checkpoint, `module:object`, `ws://host:port` or `expert`."""
    layout: Literal["droid"] | None = None
    """`droid`: a server or an object is given DROID's keys, and answers in DROID's units."""
    horizon: int | None = Field(None, ge=1)
    """How many actions of a chunk are run before the policy is asked again. By default all."""
    batch_size: int = Field(16, ge=1, le=1024)
    """Episodes that run side by side, for a policy that takes batches."""
    timeout: float = Field(60.0, gt=0, le=86_400)
    """Seconds that a server may take over one answer."""
    videos: int = Field(1, ge=0)
    """How many successes, and how many failures, of each suite are filmed."""

    @field_validator("suites", mode="before")
    @classmethod
    def _named(cls, names: Any) -> tuple[str, ...]:
        return _suite_names(names)


def run_settings(options: Mapping[str, Any]) -> RunSettings:
    """The options that are not None. The message of a fault begins with its key."""
    for key in options.keys() - RunSettings.model_fields.keys():
        raise InputError(f"{key}: no such option. {suggest(key, RunSettings.model_fields)}")
    try:
        return RunSettings.model_validate({key: value for key, value in options.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}") from None


class EvaluationSettings(RunSettings):
    """What the targets under `evaluation/` run. None of it changes the dataset."""

    policies: dict[Name, str] = Field(default_factory=dict)
    """By the name of its results: `expert`, `noop`, `replay`, a checkpoint, `module:object` or `ws://host:port`."""

    @field_validator("suites")
    @classmethod
    def _drawn(cls, suites: tuple[str, ...]) -> tuple[str, ...]:
        if RECORDED in suites:
            raise ValueError("'recorded' is for `toyblocks eval --dataset`. Did you mean 'nominal'?")
        return suites

    @field_validator("policies")
    @classmethod
    def _from_folder(cls, policies: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        return {name: _anchored(policy, _file_folder(info)) for name, policy in policies.items()}

    @field_validator("high")
    @classmethod
    def _high_from_folder(cls, high: str | None, info: ValidationInfo) -> str | None:
        return high and _anchored(high, _file_folder(info))
