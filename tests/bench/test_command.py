import json

import pytest

from toyblocks.cli import main


def bench(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["bench", *arguments])
    return ended.value.code, capsys.readouterr()


def test_bench_prints_only_json_with_each_speed_beside_its_baseline(capsys):
    code, printed = bench(capsys, "--json", "--size", "quick", "--only", "towers", "--only", "interrupted")
    figures = json.loads(printed.out)
    assert (code, figures["towers_attempted"], figures["towers_yield"]) == (0, 2, 1)
    ratio = figures["towers_real_time_factor"] / figures["towers_physics_real_time_factor"]
    assert figures["execution_vs_physics"] == pytest.approx(ratio)
    assert figures["interrupted_interrupted"] >= 2


def test_an_unknown_part_is_refused(capsys):
    code, printed = bench(capsys, "--only", "tower")
    assert code == 2 and "Did you mean 'towers'?" in printed.err
