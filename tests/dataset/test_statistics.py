from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from toyblocks.dataset import statistics
from toyblocks.dataset.statistics import Totals, histogram_table, table_of


def numpy_table(values):
    values = values.astype(float)
    quantiles = np.quantile(values, [0.01, 0.1, 0.5, 0.9, 0.99], axis=0)
    return np.vstack([values.min(0), values.max(0), values.mean(0), values.std(0), quantiles])


@settings(max_examples=60)
@given(
    arrays(np.float32, st.tuples(st.integers(1, 150), st.just(3)), elements=st.floats(-1e6, 1e6, width=32)),
    st.integers(1, 50),
)
def test_statistics_equal_numpys_however_the_rows_are_batched(tmp_path_factory, values, batch):
    with pytest.MonkeyPatch.context() as patch, closing(Totals(3, tmp_path_factory.getbasetemp())) as totals:
        patch.setattr(statistics, "ROWS_PER_RUN", 20)
        for start in range(0, len(values), batch):
            totals.add(values[start : start + batch])
        np.testing.assert_allclose(totals.table(), numpy_table(values), 1e-9, 1e-6)
    np.testing.assert_allclose(table_of(values), numpy_table(values), 1e-9, 1e-6)


def test_pixel_statistics_from_a_histogram_equal_those_of_the_pixels():
    pixels = np.random.default_rng(0).normal([60, 128, 250], 20, (999, 3)).clip(0, 255).astype(int)
    histogram = np.stack([np.bincount(channel, minlength=256) for channel in pixels.T])
    table = histogram_table(histogram, np.arange(256) / 255)
    assert table.shape == (9, 3, 1, 1)
    np.testing.assert_allclose(table[..., 0, 0], numpy_table(pixels / 255))


def test_a_datasets_statistics_are_numpys_over_all_its_files(shop, dataset):
    stats, table = shop.meta(dataset, "stats"), shop.table(dataset)
    numeric = [
        key for key, f in shop.meta(dataset, "info")["features"].items() if f["dtype"] in ("float32", "int64", "bool")
    ]
    assert len(list(dataset.glob("data/*/*"))) > 1
    assert {"action", "observation.state", "goal.position", "plan.done", "index"} <= set(numeric)
    for key in numeric:
        claimed = [stats[key][name] for name in ("min", "max", "mean", "std", "q01", "q10", "q50", "q90", "q99")]
        values = np.array(table[key].to_pylist()).reshape(len(table), -1)
        np.testing.assert_allclose(claimed, numpy_table(values), 1e-9, 1e-9, err_msg=key)
        assert stats[key]["count"] == [len(table)]
