"""The stage of a study that trains a reference policy."""

import shutil
from typing import Any

import torch

from toyblocks.learning.settings import TrainSettings
from toyblocks.learning.training.progress import progress_display
from toyblocks.learning.training.trainer import train
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Work

#: A job's scratch folder does not outlast it, so training goes on here, where it can be resumed.
UNFINISHED = f"{layout.WORK}/training/{{policy}}"


def policy(
    work: Work, *, policy: str, data: str, version: str, training: dict[str, Any], device: str, workers: int
) -> None:
    """Train one policy on the dataset of the experiment `data`. A run of the same `version` is resumed."""
    torch.set_num_threads(1)
    settings = TrainSettings(**training)
    dataset = work.folder.parent / data / layout.DATASET
    unfinished = work.folder / UNFINISHED.format(policy=policy) / version
    for outdated in set(unfinished.parent.glob("*")) - {unfinished}:
        shutil.rmtree(outdated)
    with progress_display(settings) as report:
        train(dataset, unfinished, settings, device=device, workers=workers, report=report)
    out = work.out / layout.POLICY.format(policy=policy)
    out.parent.mkdir()
    unfinished.rename(out)
