from fractions import Fraction

import pytest

from toyblocks.world.clock import MAX_FPS, MIN_FPS, Clock


def test_the_physics_step_divides_every_tick_and_is_at_most_5_ms():
    for fps in range(MIN_FPS, MAX_FPS + 1):
        clock = Clock(fps)
        step = Fraction(1, fps) / clock.substeps
        assert clock.timestep == float(step)
        assert step <= Fraction(5, 1000) < Fraction(1, fps) / (clock.substeps - 1)


def test_durations_are_counted_in_ticks():
    assert Clock(25).frames(0.4) == 10
    assert Clock(5).frames(0.04) == 1
    assert Clock(5).frames(0) == 0
    assert Clock(25).frames_covering(0.28) == 7
    assert Clock(15).frames_covering(0.21) == 4


@pytest.mark.parametrize("fps", [4, 101, 29.97])
def test_other_rates_are_refused(fps):
    with pytest.raises(ValueError, match="from 5 to 100"):
        Clock(fps)
