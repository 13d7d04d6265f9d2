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


def test_bench_takes_a_robot_a_rate_and_a_number_of_scenes(capsys):
    code, printed = bench(capsys, "--json", "--only", "stack", "--robot", "so101", "--fps", "30", "--scenes", "8")
    figures = json.loads(printed.out)
    assert (code, figures["stack_attempted"], figures["stack_yield"]) == (0, 8, 1)
    assert 3 < figures["stack_episode_seconds"] < 10


@pytest.mark.parametrize(("flag", "value", "message"), [("--robot", "so100", "'so101'"), ("--fps", "4", "5 to 100")])
def test_an_unknown_robot_or_rate_is_refused(capsys, flag, value, message):
    code, printed = bench(capsys, flag, value)
    assert code == 2 and message in printed.err
