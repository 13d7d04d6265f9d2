"""Receipts: what was made, and from what. Without one, an output counts for nothing."""

import json
import shutil
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from toyblocks.pipeline import layout
from toyblocks.storage import publishing
from toyblocks.storage.digests import content_hash, file_digest
from toyblocks.storage.files import PARTIAL, atomic_file
from toyblocks.storage.publishing import Version

#: Format 1 has the files' sizes. Format 2 adds their hashes, and the job that made them.
FORMAT_VERSION = 2
#: The dataset card is there to be edited.
EDITABLE = "README.md"
#: The kinds of file that a person can edit without changing their size.
TEXT_SUFFIXES = (".json", ".pddl", ".html", ".yaml", ".csv")

type Receipt = dict[str, Any]


class State(Enum):
    FINISHED = auto()
    ABSENT = auto()  # never made, interrupted or deleted
    STALE = auto()  # made from other settings, inputs or code
    DAMAGED = auto()  # made as wanted, but since altered, cut short or deleted in part


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None


def _is_intact(file: Path, size: int, sha256: str | None, written: int) -> bool:
    """Its content is read only if it has been modified since the time `written`, in ns: results can be terabytes."""
    try:
        status = file.stat()
        return status.st_size == size and (status.st_mtime_ns <= written or file_digest(file) == sha256)
    except OSError:
        return False


def read_receipt(folder: Path, output: str) -> Receipt | None:
    """What was last written down about the product with this first output, if it can be read."""
    try:
        receipt = json.loads((folder / layout.product_receipt(output)).read_bytes())
        return receipt if receipt["format_version"] <= FORMAT_VERSION else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _versions_by_size(output: Path, sizes: dict[str, int], written: float) -> set[Version]:
    """The files of format 1 that seem as they were at the time `written`. Where there is doubt they are the user's."""
    ours = set()
    for name, size in sizes.items():
        file = output / name
        if name == EDITABLE or _size(file) != size:
            continue
        # Snakemake touched the outputs that are single files, so their times say nothing.
        may_be_edited = name.endswith(TEXT_SUFFIXES) and file.stat().st_mtime > written
        if not may_be_edited:
            ours.add((name, content_hash(file)))
    return ours


@dataclass(frozen=True)
class Product:
    """Outputs that are made together, as paths within the results folder, and the hash of all that decides them."""

    outputs: tuple[str, ...]
    fingerprint: str

    def _receipt_path(self, folder: Path) -> Path:
        return folder / layout.product_receipt(self.outputs[0])

    def _write_receipt(self, folder: Path, receipt: Receipt) -> None:
        with atomic_file(self._receipt_path(folder)) as partial:
            partial.write_text(json.dumps({"format_version": FORMAT_VERSION, **receipt}, sort_keys=True))

    def state(self, folder: Path) -> State:
        """How the outputs on disk compare with what is wanted."""
        receipt = read_receipt(folder, self.outputs[0])
        if receipt is None or not any((folder / name).exists() for name in self.outputs):
            return State.ABSENT
        if receipt["fingerprint"] != self.fingerprint:
            return State.STALE
        written = self._receipt_path(folder).stat().st_mtime_ns
        for output, sizes in zip(self.outputs, receipt["sizes"], strict=True):
            hashes = dict(receipt.get("versions", {}).get(output, ()))
            for name, size in sizes.items():
                file = folder / output / name
                is_intact = _size(file) if name == EDITABLE else _is_intact(file, size, hashes.get(name), written)
                if not is_intact:
                    return State.DAMAGED
        return State.FINISHED

    def maker(self, folder: Path) -> str | None:
        """The name of the job that last made the outputs."""
        return (read_receipt(folder, self.outputs[0]) or {}).get("job")

    def _our_versions(self, folder: Path) -> dict[str, set[Version]]:
        """For each output, the files that an earlier job wrote there."""
        receipt = read_receipt(folder, self.outputs[0])
        if receipt is None:
            return {}
        if receipt["format_version"] == 1:
            written = self._receipt_path(folder).stat().st_mtime
            listed = zip(self.outputs, receipt["sizes"], strict=False)
            return {output: _versions_by_size(folder / output, sizes, written) for output, sizes in listed}
        return {output: {(name, sha256) for name, sha256 in files} for output, files in receipt["versions"].items()}

    def publish(self, folder: Path, scratch: Path, job: str | None = None, **costs: float) -> list[Path]:
        """Move the outputs from `scratch` into `folder`, and write their receipt.

        Returns where the user's files went that were in their place.
        """
        new = {output: publishing.versions(scratch / output) for output in self.outputs}
        sizes = [{name: (scratch / output / name).stat().st_size for name, _ in new[output]} for output in self.outputs]
        old = self._our_versions(folder)
        ours = {output: old.get(output, set()) | set(new[output]) for output in self.outputs}
        # If the job dies from here on, nothing counts as finished, and our files can still be told from the user's.
        self._write_receipt(folder, {"fingerprint": None, "versions": {name: sorted(ours[name]) for name in ours}})
        kept = []
        for output in self.outputs:
            target = folder / output
            finished = _moved_beside(scratch / output, target)
            kept += publishing.replace(finished, target, ours[output], kept=folder / publishing.KEPT / output)
        receipt = {"fingerprint": self.fingerprint, "job": job, "sizes": sizes, "versions": new, **costs}
        self._write_receipt(folder, receipt)
        return kept


def _moved_beside(output: Path, target: Path) -> Path:
    """`output`, moved to the file system of `target`: a stage's folder may be a link to another disk."""
    beside = target.with_name(f"{PARTIAL}{target.name}")
    beside.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(beside, ignore_errors=True)  # what a killed job left
    shutil.move(output, beside)
    return beside
