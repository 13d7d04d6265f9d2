"""Rollout files. The same rollouts give the same bytes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from toyblocks.errors import refuse_newer
from toyblocks.storage.archives import intact, open_archive, write_archive
from toyblocks.vecgen.rollout import Attempt, Frames, Rollout
from toyblocks.world.formulas import formula_from_json, formula_to_json
from toyblocks.world.scene import Scene

FORMAT_VERSION = 2  # since 2, a scene names its robot and its rate


def _attempt_to_json(attempt: Attempt) -> dict[str, Any]:
    return vars(attempt) | {"state": [formula_to_json(fact) for fact in attempt.state]}


def _attempt_from_json(values: dict[str, Any]) -> Attempt:
    parsed: dict[str, Any] = {
        "blocks": tuple(values["blocks"]),
        "target": tuple(values["target"]),
        "state": tuple(map(formula_from_json, values["state"])),
    }
    return Attempt(**(values | parsed))


def header_of(rollout: Rollout) -> dict[str, Any]:
    """All but the frames, as plain values."""
    header = {key: value for key, value in vars(rollout).items() if key != "frames"}
    header["goal"] = formula_to_json(rollout.goal)
    header["scene"] = rollout.scene.to_json()
    header["attempts"] = [_attempt_to_json(attempt) for attempt in rollout.attempts]
    return header


def rollout_from(header: dict[str, Any], frames: Frames) -> Rollout:
    """The inverse of `header_of`."""
    parsed: dict[str, Any] = {
        "goal": formula_from_json(header["goal"]),
        "scene": Scene.from_json(header["scene"]),
        "attempts": tuple(map(_attempt_from_json, header["attempts"])),
        "misses": tuple(header["misses"]),
    }
    return Rollout(**(header | parsed), frames=frames)


def write_rollouts(path: Path, rollouts: Sequence[Rollout]) -> None:
    """Store any number of rollouts, none included."""
    header = {"format_version": FORMAT_VERSION, "rollouts": [header_of(rollout) for rollout in rollouts]}
    arrays: dict[str, Any] = {}
    for index, rollout in enumerate(rollouts):
        arrays |= {f"{index}/{key}": value for key, value in vars(rollout.frames).items()}
        arrays[f"{index}/phase"] = rollout.frames.phase.astype(bytes)
    write_archive(path, header, arrays)


def _frame_count(header: dict[str, Any]) -> int:
    return sum(attempt["length"] for attempt in header["attempts"])


def read_rollouts(path: Path, longest_first: bool = False) -> Iterator[Rollout]:
    """The stored rollouts, read one at a time."""
    with intact(path), open_archive(path) as (stored, archive):
        refuse_newer(path, stored["format_version"], FORMAT_VERSION)
        headers = stored["rollouts"]
        order = list(range(len(headers)))
        if longest_first:
            order.sort(key=lambda index: -_frame_count(headers[index]))
        for index in order:
            arrays = {entry.name: archive[f"{index}/{entry.name}"] for entry in fields(Frames)}
            arrays["phase"] = arrays["phase"].astype(str)
            yield rollout_from(headers[index], Frames(**arrays))


@dataclass(frozen=True)
class Listed:
    """What a file's header says of one `Rollout`."""

    problem: str
    episode: int
    order: int
    split: str
    block_count: int


def list_rollouts(path: Path) -> list[Listed]:
    """Several times faster than reading them."""
    with intact(path), open_archive(path) as (stored, _):
        refuse_newer(path, stored["format_version"], FORMAT_VERSION)
        listed = []
        for header in stored["rollouts"]:
            order = header["episode"] if header.get("chain") is None else header["chain"]
            block_count = len(header["scene"]["blocks"])
            listed.append(Listed(header["problem"], header["episode"], order, header["split"], block_count))
        return listed
