import pytest

from toyblocks.cli import _diagnosis as diagnosis
from toyblocks.cli import main
from toyblocks.sim import replay


@pytest.fixture
def doctor(capsys, monkeypatch):
    # tests/gpu/ runs this check: MuJoCo Warp takes minutes to compile, and one worker should pay for that.
    monkeypatch.delitem(diagnosis._CHECKS, ("physics", "warp"))
    monkeypatch.setattr(diagnosis, "sees_gpu", lambda: False)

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


def test_it_notices_a_simulator_in_which_nothing_falls(doctor, monkeypatch):
    real = replay.replay
    monkeypatch.setattr(replay, "replay", lambda scene, actions, backends: real(scene, actions[:1], backends))
    status, lines = doctor()
    assert status == 1
    assert "not on the table" in lines["mujoco"]
