"""Receipts: a job's last act is to write down what it made and from what. Without one, an output counts for nothing."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from toyblocks.pipeline import layout
from toyblocks.storage.files import atomic_file

FORMAT_VERSION = 1
#: The dataset card is there to be edited.
EDITABLE = "README.md"


class State(Enum):
    FINISHED = auto()
    ABSENT = auto()  # never made, interrupted or deleted
    STALE = auto()  # made from other settings, inputs or code
    DAMAGED = auto()  # made as wanted, but since cut short or deleted in part


def _contents(output: Path) -> Iterator[Path]:
    """The files of an output, be it a file or a folder."""
    if not output.is_dir():
        yield output
    for folder, _, names in output.walk():
        yield from (folder / name for name in names if name != ".snakemake_timestamp")


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None


def read_receipt(folder: Path, output: str) -> dict[str, Any] | None:
    """What was last written down about the product with this first output, if it can be read."""
    try:
        receipt = json.loads((folder / layout.receipt(output)).read_bytes())
        return receipt if receipt["format_version"] == FORMAT_VERSION else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


@dataclass(frozen=True)
class Product:
    """Outputs that are made together, as paths within the results folder, and the hash of all that decides them."""

    outputs: tuple[str, ...]
    fingerprint: str

    def _receipt_path(self, folder: Path) -> Path:
        return folder / layout.receipt(self.outputs[0])

    def retract(self, folder: Path) -> None:
        """Stop vouching for the outputs, before they are made again."""
        self._receipt_path(folder).unlink(missing_ok=True)

    def vouch(self, folder: Path, **costs: float) -> None:
        """Write the receipt. File names are relative to each output, so that it holds for a renamed folder too."""
        outputs = [folder / name for name in self.outputs]
        sizes = [{str(file.relative_to(out)): file.stat().st_size for file in _contents(out)} for out in outputs]
        receipt = {"format_version": FORMAT_VERSION, "fingerprint": self.fingerprint, **costs, "sizes": sizes}
        with atomic_file(self._receipt_path(folder)) as partial:
            partial.write_text(json.dumps(receipt, sort_keys=True))

    def state(self, folder: Path) -> State:
        """How the outputs on disk compare with what is wanted. Modification times play no part."""
        receipt = read_receipt(folder, self.outputs[0])
        if receipt is None or not any((folder / name).exists() for name in self.outputs):
            return State.ABSENT
        if receipt["fingerprint"] != self.fingerprint:
            return State.STALE
        for output, sizes in zip(self.outputs, receipt["sizes"], strict=True):
            for name, size in sizes.items():
                found = _size(folder / output / name)
                if found != size and not (name == EDITABLE and found):
                    return State.DAMAGED
        return State.FINISHED

    def additions(self, folder: Path) -> Iterator[Path]:
        """The files that someone added to an output folder since it was made, an edited dataset card included."""
        receipt = read_receipt(folder, self.outputs[0])
        for output, sizes in zip(self.outputs, receipt["sizes"] if receipt else (), strict=False):
            for file in filter(Path.is_file, _contents(folder / output)):
                name = str(file.relative_to(folder / output))
                if name not in sizes or (name == EDITABLE and _size(file) != sizes[name]):
                    yield file
