"""What each job of a study does, called as the functions of stages.py are."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from toyblocks.pipeline import layout
from toyblocks.pipeline.layout import Piece
from toyblocks.storage.files import replace_folder

POLICY, TEST, TABLE = "policies/{policy}", "tests/{policy}/{test}", "table.md"
OUTPUTS = {
    "policy": (POLICY,),
    "policy_test": (TEST,),
    "study": (TABLE, "table.csv", "demonstrations.svg", "skills.svg"),
}
#: Snakemake deletes an unfinished job's output, so training goes on here, where it can be resumed.
UNFINISHED = f"{layout.WORK}/training/{{policy}}"
BATCH_SIZE = 64  # episodes side by side: asking the policy costs little more for many than for one

type Json = dict[str, Any]


def policy(
    folder: Path,
    pieces: Sequence[Piece],
    *,
    name: str,
    data: str,
    version: str,
    training: Json,
    device: str,
    workers: int,
) -> None:
    """Train one policy on the dataset of the experiment `data`."""
    import torch

    from toyblocks.learning.settings import TrainSettings
    from toyblocks.learning.training.progress import progress_display
    from toyblocks.learning.training.trainer import train

    torch.set_num_threads(1)
    settings, out = TrainSettings(**training), folder / UNFINISHED.format(policy=name) / version
    for outdated in set(out.parent.glob("*")) - {out}:
        shutil.rmtree(outdated)
    with progress_display(settings.steps) as report:
        train(folder.parent / data / layout.DATASET, out, settings, device=device, workers=workers, report=report)
    replace_folder(out, folder / POLICY.format(policy=name))


def policy_test(folder: Path, pieces: Sequence[Piece], *, name: str, test: str, source: Json, run: Json) -> None:
    """Run one policy on one test, under the oracle high level."""
    import torch

    from toyblocks.evaluation.evaluate import evaluate
    from toyblocks.evaluation.suites.sources import Source

    torch.set_num_threads(1)
    checkpoint, out = folder / POLICY.format(policy=name), folder / layout.SCRATCH / name / test
    evaluate(str(checkpoint), Source.from_json(**source), out, oracle="high", videos=0, batch_size=BATCH_SIZE, **run)
    replace_folder(out, folder / TEST.format(policy=name, test=test))


def study(folder: Path, pieces: Sequence[Piece], *, policies: list[str], tests: list[str]) -> None:
    """Make the tables and the figures."""
    from toyblocks.learning.studies.tables import rates, write_tables

    def read(pattern: str, file: str, **wildcards: str) -> Json:
        return json.loads((folder / pattern.format(**wildcards) / file).read_bytes())

    found = []
    for name in policies:
        metrics = {test: read(TEST, "metrics.json", policy=name, test=test) for test in tests}
        found += rates(name, read(POLICY, "policy.json", policy=name), metrics)
    write_tables(folder, found)
