"""Rollout files: NumPy archives with a JSON header and no pickles. The same rollouts give the same bytes."""

import json
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks.errors import ToyBlocksError
from toyblocks.files import atomic_file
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
    arrays: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)}
    for index, rollout in enumerate(rollouts):
        arrays |= {f"{index}/{key}": value for key, value in vars(rollout.frames).items()}
        arrays[f"{index}/phase"] = rollout.frames.phase.astype(bytes)
    with atomic_file(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, list[dict[str, Any]]]]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            header = json.loads(archive["header"].tobytes())
            if header["format_version"] > FORMAT_VERSION:
                raise ToyBlocksError(f"{path} was written by a newer ToyBlocks: upgrade to read it.")
            yield archive, header["rollouts"]
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
        raise ToyBlocksError(f"{path} is cut short or damaged ({error}). Delete it and run again.") from error


def read_rollouts(path: Path) -> Iterator[Rollout]:
    """The stored rollouts, read one at a time."""
    with _opened(path) as (archive, headers):
        for index, header in enumerate(headers):
            arrays = {entry.name: archive[f"{index}/{entry.name}"] for entry in fields(Frames)}
            yield rollout_from(header, Frames(**{**arrays, "phase": arrays["phase"].astype(str)}))
