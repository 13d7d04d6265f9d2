from pathlib import Path
from types import SimpleNamespace

import pytest

from toyblocks.pipeline.jobs.job import Order
from toyblocks.pipeline.jobs.runner import perform, write_job_receipt
from toyblocks.pipeline.session import Session


@pytest.fixture
def empty_project(tmp_path, monkeypatch):
    """The working folder, with no experiment or study in it yet."""
    monkeypatch.chdir(tmp_path)
    for folder in ("experiments", "studies"):
        Path("config", folder).mkdir(parents=True)


def _due_jobs(session, folder, job):
    """This job and the due ones that it waits for, each with its results folder, in an order to run them in."""
    if not (job and job.due):
        return {}
    found = {}
    if job.stage == "policy":
        data = folder.parent / job.settings["data"]
        found |= _due_jobs(session, data, session.maker(data, "annotated", "dataset"))
    for earlier in job.prerequisites:
        wildcards = {"experiment": folder.name, "fingerprint": earlier.receipt.split(".")[-2]}
        found |= _due_jobs(session, folder, session.job(wildcards))
    return found | {(folder, job.name): job}


@pytest.fixture
def carry_out():
    """Does the jobs that a study's output needs in this process, in place of Snakemake. Names the study's own."""

    def run(study, output="table.md", dry=False):
        workflow = SimpleNamespace(
            dag_settings=SimpleNamespace(targets=(), forcerun=(), forcetargets=False, forceall=False),
            resource_settings=SimpleNamespace(cores=1),
            is_main_process=True,
            local_exec=True,
        )
        session = Session(workflow, {})
        own_folder = Path("results", study)
        due = _due_jobs(session, own_folder, session.maker(own_folder, "study", output))
        for (folder, _), job in () if dry else due.items():
            Order(job).write(folder)
            report, _ = perform(Order(job), folder, job.settings, job.outputs)
            write_job_receipt(folder, job, report)
        return {job.outputs[0] for (folder, _), job in due.items() if folder == own_folder}

    return run
