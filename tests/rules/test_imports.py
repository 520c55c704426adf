"""Imports that repeat what is counted, or that describe another time."""

import numpy as np
import pytest

from service.experiments.model.intake import Overlap
from tests.harness.experiment import CLICKS, ONE
from tests.harness.in_process import START

AB = {"structure": ONE, "arms": ["a", "b"], "reward": CLICKS}
LAST_WEEK = START - 7 * 86_400


@pytest.fixture
def live(create):
    """An experiment with live feedback, and the team's own log of it."""
    experiment, log = create(**AB), []
    for visitor in range(50):
        experiment.wait(10)
        (arm,) = experiment.next(f"u{visitor}").action
        experiment.report({arm: visitor % 2}, unit=f"u{visitor}")
        log.append((f"u{visitor}", arm, visitor % 2, experiment.now))
    return experiment, log


@pytest.mark.parametrize(
    ("row", "overlap"),
    [
        (lambda unit, arm, reward, at: (unit, arm, reward), Overlap(units=50)),
        (lambda unit, arm, reward, at: (f"e{unit}", arm, reward, at), Overlap(during_live=50)),
        (lambda unit, arm, reward, at: (f"e{unit}", arm, reward), Overlap(undated=50)),
        (lambda unit, arm, reward, at: (unit, arm, reward, LAST_WEEK), Overlap()),
        (lambda unit, arm, reward, at: (unit, arm, reward, at - 5 * 3600), Overlap(units=50)),
        (
            lambda unit, arm, reward, at: (f"e{unit}", arm, reward, at - at % 86_400),
            Overlap(during_live=50),
        ),
    ],
    ids=["units", "times", "undated", "earlier", "local times", "dates"],
)
def test_a_log_of_the_live_traffic(live, row, overlap):
    experiment, log = live
    rows = [row(*entry) for entry in log]
    assert experiment.upload(rows).overlap == overlap
    assert ("import_overlap" in experiment.warnings()) == (overlap != Overlap())
    assert experiment.upload(rows).overlap == Overlap()  # nothing is new the second time


def test_an_import_before_any_traffic_overlaps_nothing(create):
    assert create(**AB).upload([(n, "a", 1) for n in range(50)]).overlap == Overlap()


@pytest.mark.parametrize(
    "spellings", [("0001", "1", "1.0"), ("1", "1,00", "01"), ("0", "00", "0.0")]
)
def test_a_spreadsheets_spellings_of_one_id(create, spellings):
    experiment = create(**AB)
    receipts = [experiment.upload([(one, "a", 1)]).receipt for one in spellings]
    assert [(one.accepted, one.duplicates) for one in receipts] == [(1, 0), (0, 1), (0, 1)]
    assert experiment.counted() == {(spellings[0], "a"): 1}
    assert experiment.report({"a": 0}, event_id=spellings[1]).accepted == 1  # a program's are exact


def test_ids_that_only_look_alike_stay_apart(create):
    ids = ["1", "1.1", "1.10", "10", "1e0", "-1", "1,000", "1.000"]
    assert create(**AB).upload([(one, "a", 1) for one in ids]).receipt.accepted == len(ids)


@pytest.mark.parametrize("dated", [True, False])
def test_row_numbers_that_start_again(create, dated):
    experiment = create(**AB)
    for day, arms in enumerate(("abab", "aabb")):
        at = [LAST_WEEK + 86_400 * day] * dated
        imported = experiment.upload([(row, arm, 0, *at) for row, arm in enumerate(arms)])
    assert imported.overlap == Overlap(reused_ids=4)
    assert "reused_event_ids" in experiment.warnings()


def test_a_file_for_each_arm_reuses_no_id(create):
    experiment = create(**AB)
    for arm in "ab":
        assert experiment.upload([(row, arm, 0) for row in range(9)]).overlap == Overlap()


def after_an_import(create, seed, imported_rate, **fields):
    """The worse arm has an import, and then the experiment runs to its end."""
    experiment = create(id="x", seed=seed, **AB, **fields)
    rates, rng = {"a": 0.10, "b": 0.13}, np.random.default_rng(seed)
    experiment.upload([(f"e{n}", "a", int(rng.random() < imported_rate)) for n in range(4_000)])
    while experiment.record.status == "running":
        batch = [one for one in experiment.batch(100) if one.assignment_id]
        experiment.answer(batch, lambda arm: int(rng.random() < rates[arm]))
    return experiment


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("imported_rate", "warned"), [(0.20, True), (0.10, False)])
def test_an_import_from_better_days(create, seed, imported_rate, warned):
    experiment = after_an_import(create, seed, imported_rate, max_rounds=7_000, seasonal=False)
    codes = {one.details["code"] for one in experiment.activity if one.type == "warning"}
    assert bool(codes & {"import_disagrees", "drift"}) == warned
    assert (experiment.view().method == "randomised") == ("drift" in codes)


@pytest.mark.parametrize("seed", range(3))
def test_such_an_import_does_not_mislead_the_default_rule(create, seed):
    view = after_an_import(create, seed, imported_rate=0.20).view()
    assert (view.decision.action, view.decision.guarantee) == (["b"], "proven")
