from extender.runtime.pace import BURST, GAP, Pace


def test_a_burst_is_not_slowed_but_a_stream_is_until_it_ends():
    pace, now = Pace(), 100.0
    assert max(pace.pause(now) for _ in range(BURST)) < 1e-6
    for _ in range(100):
        now += pace.pause(now)
    assert round((now - 100) / GAP) == 100
    assert max(pace.pause(now + 2 * BURST * GAP) for _ in range(BURST)) < 1e-6


def test_steps_that_did_not_wait_leave_no_debt():
    pace = Pace()
    assert max(pace.pause(100.0) for _ in range(10 * BURST)) < GAP + 1e-6
