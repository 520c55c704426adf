"""The lift for each value of a category."""

import numpy as np
import pytest

from service.experiments.outcomes.feedback import TAKE
from service.experiments.outcomes.reports import Report
from service.experiments.results import segments
from tests.engine.calibration.errors import errs_too_often
from tests.harness.experiment import CLICKS, ONE
from tests.harness.in_process import InProcess

AB = {"arms": ["control", "new"], "structure": ONE, "reward": CLICKS}
AB |= {"attributes": {"country": "category"}}


def visit(experiment, countries, rate_of, rng):
    served = experiment.enrol([None] * len(countries), [{"country": one} for one in countries])
    reports = [
        Report({arm: 1.0 * (rng.random() < rate_of(country, arm))}, one.assignment_id)
        for country, one in zip(countries, served, strict=True)
        for arm in one.action
        if one.assignment_id
    ]
    experiment.run_all(TAKE, reports)


def test_a_winner_that_surely_loses_in_one_segment_says_so(create):
    experiment, rng = create(**AB, seed=0), np.random.default_rng(0)
    new = {"de": 0.45, "fr": 0.02}
    while experiment.record.status == "running":
        countries = rng.choice(["de", "fr"], 500, p=[0.72, 0.28]).tolist()
        visit(experiment, countries, lambda at, arm: new[at] if arm == "new" else 0.3, rng)
    view = experiment.view()
    assert (view.decision.action, view.decision.guarantee, view.held_by) == (["new"], "proven", [])
    for segment in view.segments:
        assert segment.lift.lower < new[segment.value] - 0.3 < segment.lift.upper
    assert sum(segment.visitors for segment in view.segments) == view.visitors
    assert "surely worse than the baseline for visitors with 'fr' for 'country'" in (
        view.conclusion.text
    )
    assert "visitors who lose" in view.conclusion.next_step


def test_values_with_under_twenty_visitors_are_shown_together(create):
    experiment, countries = create(**AB), ["de"] * 20 + ["fr"] * 19 + ["is"]
    visit(experiment, countries, lambda *_: 0.5, np.random.default_rng(0))
    shown = [(segment.value, segment.visitors) for segment in experiment.view().segments]
    assert shown == [("de", 20), (None, 20)]


def test_rare_values_that_came_first_make_room_for_a_common_one(create):
    experiment, rng = create(**AB, delta=1e-9), np.random.default_rng(0)
    visit(experiment, [f"rare{number}" for number in range(80)], lambda *_: 0.5, rng)
    for _ in range(3):
        visit(experiment, ["de"] * 100, lambda *_: 0.5, rng)
    assert experiment.view().segments[0].value == "de"


@pytest.mark.parametrize("allows_for_many", [True, False])
def test_twenty_segments_of_equal_arms_show_no_lift(monkeypatch, allows_for_many):
    if not allows_for_many:
        monkeypatch.setattr(segments, "for_segment", lambda *_: 1.9)
    delta, rates = 0.2, dict(zip("abcdefghijklmnopqrst", np.linspace(0.3, 0.7, 20), strict=True))

    def shows_a_lift(seed):
        experiment, rng = InProcess(**AB, seed=seed, delta=delta), np.random.default_rng(seed)
        for _ in range(4):
            visit(experiment, rng.choice([*rates], 500).tolist(), lambda at, _: rates[at], rng)
            found = segments.results_of(experiment.experiment, experiment.record)
            if any(one.lift and not one.lift.lower <= 0 <= one.lift.upper for one in found):
                return True
        return False

    assert errs_too_often(shows_a_lift, 12, delta) != allows_for_many
