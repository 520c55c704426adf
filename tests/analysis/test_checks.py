"""Broken logs name no winner, and sound ones are seldom stopped."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from benchmarks.service import made_up_logs as made_up
from benchmarks.service.made_up_logs import flips, judged, log_of


@pytest.fixture
def draw():
    return np.random.default_rng(0)


def is_within(events, rate):
    return stats.binomtest(sum(events), len(events), rate, alternative="greater").pvalue > 0.01


def test_sound_logs_with_no_effect(draw):
    views = [judged(made_up.clicks(draw, 2_000)[0]) for _ in range(80)]
    assert is_within([view.decision is not None for view in views], 0.05)
    assert is_within([bool(view.held_by) for view in views], 0.02)


def test_accounts_are_not_taken_for_their_users(draw):
    views = [judged(made_up.by_account(draw, 4_000)[0]) for _ in range(30)]
    assert is_within([view.decision is not None for view in views], 0.05)


def test_lost_non_buyers_show_in_the_split(draw):
    assert judged(made_up.lost_non_buyers(draw, 50_000)[0]).held_by == ["uneven_split"]


def test_an_unbalanced_column_is_asked_about_and_then_compared_within(draw):
    log, _ = made_up.unlike_countries(draw, 60_000)
    view = judged(log)
    assert (view.decision, view.held_by, view.lift.lower > 0) == (None, ["unbalanced_column"], True)
    assert "`pfws analyze log.csv --covariate country`" in view.conclusion.next_step
    assert judged(log, ignored=("country",)).decision.action == ["new"]
    for given in ({"covariates": ("country",)}, {"segments": ("country",)}):
        view = judged(log, **given)
        assert view.decision.action == ["control"]
        assert view.arms[1].lift.relative_lower < -0.1 < view.arms[1].lift.relative_upper


@pytest.mark.parametrize("title", ["age_group", "app_version", "country_id", "store", "last_seen"])
def test_no_title_hides_an_unbalanced_column(draw, title):
    group = flips(draw, 0.5, 4_000)
    values = np.where(group, "2026-01-01 10:00", "2026-01-02 11:00")
    log = log_of(flips(draw, 0.1 + 0.8 * group), **{title: values}, bought=flips(draw, group / 2))
    assert judged(log).held_by == ["unbalanced_column"]


def test_running_totals_may_have_a_glitch_and_other_labels():
    users = np.repeat([100 * day for day in (*range(1, 20), 18, 21)], 2)
    weekday = [f"d{row // 2 % 7}" for row in range(42)]
    log = log_of([0, 1] * 21, rota=weekday, users=users, orders=users // 10)
    assert [arm.count for arm in judged(log).arms] == [2_100, 2_100]


def test_an_unbalanced_number_need_not_act_in_a_straight_line(draw):
    age = draw.uniform(-1, 1, 30_000)
    log = log_of(
        flips(draw, 0.3 + 0.6 * age**2), age=age, converted=flips(draw, 0.1 + 0.3 * age**2)
    )
    assert judged(log).held_by == ["unbalanced_column"]
    view = judged(log, covariates=("age",))
    assert (view.decision, view.held_by) == (None, [])


def test_what_follows_from_time_or_from_the_arm_is_not_asked_about(draw):
    log, _ = made_up.gradual_start(draw, 60_000)
    is_new = pl.col("variant") == "new"
    view = judged(
        log.with_columns(
            weather=pl.col("date").dt.strftime("%a"),
            landing_page=pl.when(is_new).then(pl.lit("b")).otherwise(pl.lit("a")),
            revenue=pl.col("converted") * (10 + is_new),
        )
    )
    assert (view.held_by, view.decision.action) == ([], ["control"])


def test_before_and_after_is_no_test(draw):
    is_new = np.arange(4_000) // 2_000
    dates = np.datetime64("2026-03-01") + np.arange(4_000) // 500
    view = judged(log_of(is_new, date=dates, converted=flips(draw, 0.1 + 0.1 * is_new)))
    assert (view.decision, view.held_by) == (None, ["no_overlap"])


def test_outcomes_that_one_arm_lacks(draw):
    is_new, converted = np.arange(8_000) % 2, flips(draw, 0.3, 8_000)
    is_lost = is_new & (1 - converted) & flips(draw, 0.2, 8_000)
    log = log_of(is_new, converted=np.where(is_lost, np.nan, converted))
    assert judged(log).held_by == ["uneven_missing"]
    assert judged(log, missing="zero").conclusion.kind == "inconclusive"


def test_an_arm_whose_visitors_come_back_less(draw):
    """Each visitor buys as much in both arms, in fewer visits."""
    users = np.repeat(np.arange(1_000), 3 - np.arange(1_000) % 2)
    log = log_of(users % 2, user_id=users, bought=flips(draw, 0.6 / (3 - users % 2)))
    assert judged(log).held_by == ["uneven_rows"]


def test_a_small_arm_that_missed_the_large_orders():
    control = [0.0] * 4_400 + [20.0] * 90 + [500.0] * 10
    log = log_of([0] * 4_500 + [1] * 500, revenue=control + [0.0] * 483 + [20.0] * 17)
    view = judged(log, split={"control": 9, "new": 1})
    welch = stats.ttest_ind(log["revenue"][4_500:], control, equal_var=False)
    lift = view.arms[1].lift
    assert (welch.pvalue < 0.05, view.decision, lift.lower) == (
        True,
        None,
        pytest.approx(welch.confidence_interval().low),
    )
    exact = judged(log, split={"control": 9, "new": 1}, definition={"delta": lift.p_value})
    assert exact.arms[1].lift.upper == pytest.approx(0, abs=1e-9)


def test_rare_values_do_not_stop_a_log_with_an_uneven_plan(draw):
    log, request = made_up.rare_cities_at_a_tenth(draw, 8_000)
    assert judged(log, **request).held_by == []


def test_a_lead_that_a_doubtful_split_could_explain_is_held():
    log = log_of([0, 1], visitors=[2_000, 1_850], orders=[600, 620])
    view = judged(log)
    assert view.held_by == ["doubtful_split"]
    assert "--split control=2000,new=1850" in view.conclusion.next_step
    assert judged(log, split={"control": 2_000, "new": 1_850}).decision.action == ["new"]
    assert judged(log.with_columns(orders=pl.Series([600, 700]))).decision.action == ["new"]


@pytest.mark.parametrize(
    ("title", "given"), [("date", {}), ("country", {"segments": ("country",)}), ("country", None)]
)
def test_a_slight_imbalance_in_what_bears_on_the_outcome(title, given):
    """The arms are alike in each group, and Pearson's test gives p = 0.014."""
    visitors = np.array([790, 710, 720, 780])
    values = ["2026-03-01", "2026-03-02"] if title == "date" else ["in", "us"]
    orders = visitors * [1, 1, 9, 9] // 10
    log = log_of([0, 1, 0, 1], **{title: np.repeat(values, 2)}, visitors=visitors, orders=orders)
    view = judged(log, **given or {})
    assert any(repr(title) in condition for condition in view.conclusion.conditions)
    if given is not None:
        assert (view.lift.value, view.decision) == (pytest.approx(0), None)


def test_rows_that_cannot_be_compared_are_a_condition():
    dates = ["2026-03-01", "2026-03-01", "2026-03-02"]
    log = log_of([0, 1, 1], date=dates, visitors=[3_000, 3_000, 2_000], orders=[300, 400, 20])
    view = judged(log, split={"control": 3, "new": 5})
    assert view.decision.action == ["new"]
    assert any("25% of the rows that are left out" in one for one in view.conclusion.conditions)
    unnamed = log.with_columns(variant=pl.Series(["a", "b", "b"]))
    assert judged(unnamed, split={"a": 3, "b": 5}).decision.action == ["b"]
