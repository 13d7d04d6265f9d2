import pytest

from toyblocks.pipeline.cores import threads_each


@pytest.mark.parametrize(
    ("jobs", "episodes", "cores", "threads"),
    [(4, 16, 1, 1), (4, 16, 2, 2), (4, 16, 6, 3), (4, 16, 64, 4), (1000, 16, 8, 1), (4, 1, 8, 1)],
)
def test_render_jobs_take_more_threads_only_where_cores_would_idle(jobs, episodes, cores, threads):
    assert threads_each(jobs, episodes, cores) == threads
