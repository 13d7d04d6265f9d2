"""Rollout files. The same rollouts give the same bytes."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from toyblocks.errors import refuse_newer
from toyblocks.storage.archives import intact, open_archive, write_archive
from toyblocks.vecgen.rollout import Attempt, Frames, Rollout
from toyblocks.world.formulas import formula_from_json, formula_to_json
from toyblocks.world.scene import Scene

FORMAT_VERSION = 1


def header_of(rollout: Rollout) -> dict[str, Any]:
    """All but the frames, as plain values."""
    attempts = [{**vars(tried), "state": list(map(formula_to_json, tried.state))} for tried in rollout.attempts]
    plain = {key: value for key, value in vars(rollout).items() if key != "frames"}
    return {**plain, "goal": formula_to_json(rollout.goal), "scene": rollout.scene.to_json(), "attempts": attempts}


def _attempt(values: dict[str, Any]) -> Attempt:
    state = tuple(map(formula_from_json, values["state"]))
    return Attempt(**{**values, "blocks": tuple(values["blocks"]), "target": tuple(values["target"]), "state": state})


def rollout_from(header: dict[str, Any], frames: Frames) -> Rollout:
    """The inverse of `header_of`."""
    parsed = {
        "goal": formula_from_json(header["goal"]),
        "scene": Scene.from_json(header["scene"]),
        "attempts": tuple(map(_attempt, header["attempts"])),
        "misses": tuple(header["misses"]),
    }
    return Rollout(**{**header, **parsed}, frames=frames)


def write_rollouts(path: Path, rollouts: Sequence[Rollout]) -> None:
    """Store any number of rollouts, none included."""
    header = {"format_version": FORMAT_VERSION, "rollouts": [header_of(rollout) for rollout in rollouts]}
    arrays: dict[str, Any] = {}
    for index, rollout in enumerate(rollouts):
        arrays |= {f"{index}/{key}": value for key, value in vars(rollout.frames).items()}
        arrays[f"{index}/phase"] = rollout.frames.phase.astype(bytes)
    write_archive(path, header, arrays)


def read_rollouts(path: Path, longest_first: bool = False) -> Iterator[Rollout]:
    """The stored rollouts, read one at a time."""
    with intact(path), open_archive(path) as (stored, archive):
        refuse_newer(path, stored["format_version"], FORMAT_VERSION)
        headers = list(enumerate(stored["rollouts"]))
        if longest_first:
            headers.sort(key=lambda entry: -sum(tried["length"] for tried in entry[1]["attempts"]))
        for index, header in headers:
            arrays = {entry.name: archive[f"{index}/{entry.name}"] for entry in fields(Frames)}
            yield rollout_from(header, Frames(**{**arrays, "phase": arrays["phase"].astype(str)}))
