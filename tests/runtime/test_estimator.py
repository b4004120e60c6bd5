"""How long a round of estimates stands while the cluster is quiet."""

import pytest

from extender.placement import budget
from extender.runtime import estimator
from extender.simulation.estimates import Forecast
from tests.admission.simulation import Simulation
from tests.admission.time.test_backfill import nodes, one


@pytest.mark.parametrize(
    ("seconds", "of_processor", "stands"),
    [(1, 1, True), (6, 6, True), (6, 1, False)],
    ids=["complete", "as far as it can get", "starved"],
)
def test_a_round_is_done_again_only_if_it_could_get_further(monkeypatch, seconds, of_processor, stands):
    sim = Simulation(nodes(1), one("a", 8, "1h", on="n0"), one("g", 8))
    forecast, passed = Forecast.of(sim.admission, sim.now), {"monotonic": 0, "thread_time": 0}
    for clock in passed:
        monkeypatch.setattr(budget, clock, lambda clock=clock: passed[clock])

    def takes_time():
        passed.update(monotonic=seconds, thread_time=of_processor)
        return False

    _, until = estimator._estimates(forecast, sim.cache.queue_tree, takes_time)
    assert until == (sim.now + estimator.LONGEST_GAP if stands else 0)
