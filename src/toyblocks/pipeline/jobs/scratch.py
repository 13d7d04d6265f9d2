"""A running job's own folder: the outputs that it is building, and a tally of the episodes that it has finished."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from toyblocks.errors import ToyBlocksError
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Job
from toyblocks.storage.publishing import LEDGER, contents

#: The tally has one of these for each episode. Several processes can add to it at once.
VERIFIED = b"v"
OTHER = b"."


class Scratch:
    """It exists from the job's start to its end."""

    def __init__(self, folder: Path, job: Job) -> None:
        self.root = folder / layout.SCRATCH / job.fingerprint
        self._tally = self.root / "tally"

    def count(self, verified: bool, episodes: int = 1) -> None:
        with self._tally.open("ab") as file:
            file.write((VERIFIED if verified else OTHER) * episodes)

    def counted(self) -> tuple[int, int]:
        """How many episodes are finished, and how many of those this job has verified."""
        marks = b""
        under_way = 0
        with suppress(OSError):  # it has just begun, or just ended
            marks = self._tally.read_bytes()
        with suppress(OSError):
            # A render and a trial leave an archive for each episode of the shard that they are at.
            under_way = sum(1 for stage in ("renders", "trials") for _ in self.root.glob(f"*/{stage}/**/[0-9]*.npz"))
        return len(marks) + under_way, marks.count(VERIFIED)


def check_outputs(out: Path, stage: str, declared: Collection[str]) -> None:
    """A job writes into the folder `out` what its rule says, no more and no less."""
    outputs = {out / name for name in declared}
    for output in outputs:
        if not output.exists():
            raise ToyBlocksError(f"The rule '{stage}' declares {output.relative_to(out)}, but did not write it.")
    for file in contents(out):
        if outputs.isdisjoint([file, *file.parents]):
            raise ToyBlocksError(f"The rule '{stage}' wrote {file.relative_to(out)}, but does not declare it.")
    for output in filter(Path.is_dir, outputs):
        (output / LEDGER).unlink(missing_ok=True)  # the receipt takes its place
