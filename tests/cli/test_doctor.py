from pathlib import Path

import pytest

from toyblocks.cli import _diagnosis as diagnosis
from toyblocks.cli import main
from toyblocks.sim import replay

XARM = Path(__file__).parents[2] / "config/robots/xarm7.yaml"


@pytest.fixture
def doctor(capsys, monkeypatch):
    # tests/gpu/ runs this check: MuJoCo Warp takes minutes to compile, and one worker should pay for that.
    monkeypatch.delitem(diagnosis._CHECKS, ("physics", "warp"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")

    def run():
        with pytest.raises(SystemExit) as stop:
            main(["doctor"])
        return stop.value.code, {line.split()[1]: line for line in capsys.readouterr().out.splitlines()}

    return run


def test_it_tries_each_back_end_and_says_why_not_the_others(doctor):
    status, lines = doctor()
    assert status == 0
    assert [name for name, line in lines.items() if " works " in line] == ["mujoco", "native", "cpu"]
    assert "nvidia-smi" in lines["cuda"]
    assert "cuRobo is" in lines["curobo"]


@pytest.mark.parametrize(("driver", "cause"), [("550.54.15", "driver is 550.54.15"), ("580.65.06", "libcuda")])
def test_it_tells_a_gpu_that_warp_can_not_use_from_none(doctor, monkeypatch, driver, cause):
    fields = {"driver_version": driver, "uuid": "GPU-1", "compute_cap": "9.0", "name": "H100"}
    monkeypatch.setattr("toyblocks.config.gpus._query", lambda *names: [[fields[name] for name in names]])
    monkeypatch.setattr("toyblocks.kernels.sees_gpu", lambda: False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    status, lines = doctor()
    assert status == 0
    assert cause in lines["cuda"]


def test_it_notices_a_simulator_in_which_nothing_falls(doctor, monkeypatch):
    real = replay.replay
    monkeypatch.setattr(replay, "replay", lambda scene, actions, backends: real(scene, actions[:1], backends))
    status, lines = doctor()
    assert status == 1
    assert "not on the table" in lines["mujoco"]


def examine(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["doctor", *map(str, arguments)])
    printed = capsys.readouterr()
    return stop.value.code, printed.out + printed.err


def test_it_says_what_a_users_robot_can_reach(capsys, monkeypatch):
    monkeypatch.setattr("toyblocks.cli._robot_diagnosis.TRIALS", 2)
    status, text = examine(capsys, XARM)
    assert status == 0 and "FAULT" not in text
    assert "opens 85 mm" in text and "in 100% of the workspace" in text
    assert "stack:     2 of 2 scenes verified" in text


def test_it_says_what_is_wrong_with_one(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr("toyblocks.cli._robot_diagnosis.TRIALS", 2)
    path = tmp_path / "weak.yaml"
    weak = XARM.read_text().replace("  flange:", "  torque: 10\n  home: [0, 0.75, 0, 1.2, 0, 0.45, 0]\n  flange:")
    path.write_text(weak + "workspace: {blocks: {x: [0.13, 0.4], y: [-0.1, 0.1]}}\n")
    status, text = examine(capsys, "--robot", path)
    assert status == 1
    faults = {line.split(":")[0] for line in text.splitlines() if "FAULT" in line}
    assert faults == {"home", "reach", "strength", "stack"}

    path.write_text(weak.replace("link_eef", "link_eff"))
    status, text = examine(capsys, path)
    assert status == 2 and "Did you mean 'link_eef'?" in text
