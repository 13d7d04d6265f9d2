import csv
from xml.etree import ElementTree

import numpy as np
import pytest

from toyblocks.learning.studies.comparisons import write_comparison
from toyblocks.learning.studies.differences import paired_difference
from toyblocks.learning.studies.settings import Comparison

PAIRS = np.array([(True, True), (True, False), (False, True), (False, False)])


def outcomes(counts):
    """Two policies' outcomes, from how often both succeeded, only the first, only the second, and neither."""
    return PAIRS.repeat(counts, axis=0).T.tolist()


@pytest.mark.parametrize("chances", [(0.25, 0.25, 0.25, 0.25), (0.7, 0.15, 0.05, 0.1), (0.05, 0.02, 0.3, 0.63)])
def test_the_interval_of_a_difference_holds_the_true_one_95_times_in_100(chances):
    draws = np.random.default_rng(0).multinomial(100, chances, size=1500)
    intervals = [paired_difference(*outcomes(counts)) for counts in draws]
    truth = chances[1] - chances[2]
    assert np.mean([low <= truth <= high for _, low, high in intervals]) == pytest.approx(0.95, abs=0.02)


def test_scenes_on_which_the_policies_agree_narrow_the_interval():
    alike = paired_difference(*outcomes([50, 10, 0, 40]))
    unrelated = paired_difference(*outcomes([30, 30, 20, 20]))
    assert alike.value == unrelated.value == pytest.approx(0.1)
    assert unrelated.low < 0 < alike.low
    _, low, high = paired_difference(*outcomes([0, 0, 0, 20]))
    assert -low == high == pytest.approx(0.161, abs=1e-3)  # as Wilson's for none of 20


def test_a_comparison_has_its_labels_as_text(tmp_path):
    comparison = Comparison(title="<b>Looks</b>", policies={"a|b": "one", 300: "two"}, tests=["near"])
    second, first = outcomes([50, 10, 0, 40])
    write_comparison(tmp_path / "out", comparison, {("one", "near"): first, ("two", "near"): second})
    header, _, *rows = (tmp_path / "out/table.md").read_text().splitlines()
    assert header == r"| \<b\>Looks\</b\> | near (100) | Difference |"
    assert rows == [r"| a\|b | 50 (40-60) |  |", "| 300 | 60 (50-69) | +10 (+4 to +16) |"]
    values = list(csv.DictReader((tmp_path / "out/table.csv").read_text().splitlines()))
    assert [(row["policy"], row["difference"]) for row in values] == [("one", ""), ("two", "0.1")]
    texts = {text.text for text in ElementTree.parse(tmp_path / "out/plot.svg").findall("{*}text")}
    assert {"<b>Looks</b>", "a|b", "300"} <= texts
