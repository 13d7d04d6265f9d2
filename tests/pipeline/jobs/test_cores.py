import threading

import pytest

from toyblocks.pipeline.jobs.cores import Cores
from toyblocks.render.overlap import side_by_side


def test_only_idle_cores_are_lent_and_a_job_that_starts_never_waits(tmp_path):
    cores = Cores(tmp_path, 2)
    with cores.take():
        with cores.borrow():
            assert cores.borrow() is None
            second_job = cores.take()
        assert cores.borrow() is None
        second_job.close()
        with cores.borrow():
            assert cores.borrow() is None


@pytest.mark.parametrize("total", [1, 3])
def test_a_job_works_on_as_many_items_as_there_are_cores_and_gives_them_back(tmp_path, total):
    cores, together, threads = Cores(tmp_path, total), threading.Barrier(total, timeout=60), set()

    def work(item):
        together.wait()
        threads.add(threading.get_ident())
        return item

    with cores.take():
        assert sorted(side_by_side(work, range(total), cores.borrow)) == list(range(total))
    with Cores(tmp_path, 1).borrow():
        assert len(threads) == total
