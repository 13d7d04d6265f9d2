"""Keeping Snakemake's log off the console, and finding in it why a run failed. Its own file has all of it."""

import os
import re
import sys
import textwrap
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from toyblocks.storage.files import FULL_DISK, FULL_DISK_SIGNS

STDERR = 2
HELD_LINES = 200  # the last ones
#: Seconds to wait for the last line. A job that outlives the run keeps the pipe open.
DRAIN_SECONDS = 2.0
#: What Snakemake prints before this line is about the machine.
BANNER_END = "Building DAG of jobs...\n"
INTERRUPTED = "Terminating processes on user request"
MOST_CAUSES = 6  # lines
LONGEST_LINE = 200  # a failed command has all its job's settings


class HeldLog:
    """The end of what this process and its children wrote to stderr. It is in memory, which a full disk leaves."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=HELD_LINES)

    @property
    def text(self) -> str:
        return "".join(list(self._lines))

    @contextmanager
    def holding(self) -> Iterator[TextIO]:
        """Take what goes to stderr while the block runs, and yield a stream to the real one."""
        reading, writing = os.pipe()

        def collect() -> None:
            with os.fdopen(reading, errors="replace") as pipe:
                self._lines.extend(pipe)

        collector = threading.Thread(target=collect, daemon=True)
        collector.start()
        sys.stderr.flush()
        with os.fdopen(os.dup(STDERR), "w", errors="replace") as console:
            os.dup2(writing, STDERR)
            os.close(writing)
            try:
                yield console
            finally:
                sys.stderr.flush()
                os.dup2(console.fileno(), STDERR)
                collector.join(DRAIN_SECONDS)

    def explain_failure(self, workdir: Path, jobs_began: bool) -> str:
        """For a failure that no job gave a reason for. Snakemake worked in `workdir`."""
        text = self.text
        if any(sign in text for sign in FULL_DISK_SIGNS):
            return f"error: {FULL_DISK}"
        if INTERRUPTED in text:
            return "Interrupted. Run the same command again to go on: what was finished is kept."
        cause = text.rpartition(BANNER_END)[2].splitlines()
        if jobs_began:
            # A job that is killed, as for lack of memory, says nothing itself.
            cause = [line for line in cause if re.search("error|killed", line, re.IGNORECASE)][:MOST_CAUSES]
        lines = [textwrap.shorten(line, LONGEST_LINE) if len(line) > LONGEST_LINE else line for line in cause]
        return "\n".join([*lines, f"error: The run stopped. Snakemake's logs are in {workdir / '.snakemake/log'}."])
