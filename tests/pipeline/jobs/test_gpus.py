"""The bookkeeping of GPUs, which needs none."""

import os
from contextlib import ExitStack

import pytest

from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.pipeline.jobs import gpus
from toyblocks.pipeline.machine import machine_settings


@pytest.fixture(autouse=True)
def private_locks(tmp_path, monkeypatch):
    monkeypatch.setenv("TOYBLOCKS_CACHE", str(tmp_path))


def test_jobs_take_idle_gpus_first_and_wait_when_all_are_full(monkeypatch):
    def claim(stack):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
        stack.enter_context(gpus.claim_gpu(jobs_per_gpu=2))
        return os.environ["CUDA_VISIBLE_DEVICES"]

    with ExitStack() as others, ExitStack() as finishing:
        assert [claim(others), claim(finishing), claim(others), claim(others)] == ["3", "5", "3", "5"]
        waits = []
        monkeypatch.setattr(gpus.time, "sleep", lambda seconds: waits.append(finishing.close()))
        assert (claim(others), len(waits)) == ("5", 1)


def test_a_job_that_sees_no_gpu_says_so(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(ToyBlocksError, match="sees none"), gpus.claim_gpu(1):
        pass


def test_site_settings_become_slurm_resources():
    site = {"account": 1234, "partition": "cpu", "gpu_partition": "big", "gpu_model": "h100"}
    common = {"slurm_account": "1234", "slurm_partition": "big"}
    assert machine_settings(site).slurm_resources(gpu=True) == common | {"gres": "gpu:h100:1"}
    other = machine_settings(site | {"gpu_flag": "gpus"})
    assert other.slurm_resources(gpu=True) == common | {"gpu": 1, "gpu_model": "h100"}
    assert other.slurm_resources(gpu=False) == common | {"slurm_partition": "cpu", "gpu": None, "gpu_model": None}


@pytest.mark.parametrize(("config", "message"), [({"partion": "x"}, "'partition'"), ({"jobs_per_gpu": 0}, "jobs_per")])
def test_bad_machine_settings_are_refused(config, message):
    with pytest.raises(InputError, match=message):
        machine_settings(config)
