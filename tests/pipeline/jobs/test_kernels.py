import threading

import pytest

from toyblocks.pipeline.jobs import kernels
from toyblocks.pipeline.jobs.job import Kernels

VERSIONS = Kernels({"plans": "1", "renders": "1"}, {"plans": "cpu", "renders": "cpu"})


@pytest.fixture(autouse=True)
def private_locks(tmp_path, monkeypatch):
    monkeypatch.setenv("TOYBLOCKS_CACHE", str(tmp_path))


def test_a_job_that_would_wait_compiles_for_a_later_stage_and_nothing_is_compiled_twice(monkeypatch):
    compiled, begun, helped = [], threading.Event(), threading.Event()

    def motion(device, robot):
        begun.set()
        helped.wait(60)
        compiled.append("motion")

    def render(device, robot):
        compiled.append("render")
        helped.set()

    monkeypatch.setattr(kernels, "COMPILERS", {"plans": motion, "renders": render})
    first = threading.Thread(target=kernels.compile_kernels, args=("plans", VERSIONS))
    first.start()
    begun.wait(60)
    kernels.compile_kernels("plans", VERSIONS)
    assert compiled == ["render", "motion"]
    first.join()
    kernels.compile_kernels("renders", VERSIONS)
    assert compiled == ["render", "motion"]


def test_a_compile_that_failed_is_tried_again(monkeypatch):
    monkeypatch.setitem(kernels.COMPILERS, "plans", lambda device, robot: 1 / 0)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            kernels.compile_kernels("plans", VERSIONS)
