"""Estimates and limits, against SciPy and least squares."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from benchmarks.service import made_up_logs as made_up
from benchmarks.service.made_up_logs import flips, judged, log_of
from service.tabular.layout import Layout


@pytest.fixture
def draw():
    return np.random.default_rng(0)


def sides(log, column):
    return [log.filter(variant=arm)[column].to_numpy() for arm in ("new", "control")]


def assert_same(lift, test):
    assert (lift.lower, lift.upper) == pytest.approx(tuple(test.confidence_interval()))
    assert lift.p_value == pytest.approx(test.pvalue)


def test_amounts_get_welchs_test_from_rows_and_from_summaries(draw):
    log = log_of(flips(draw, 0.5, 60), revenue=draw.gamma(2, 10, 60))
    test = stats.ttest_ind(*sides(log, "revenue"), equal_var=False)
    assert_same(judged(log).lift, test)
    revenue = pl.col("revenue")
    for spread in ({"sd": revenue.std()}, {"var": revenue.var()}):
        summary = log.group_by("variant", date=pl.int_range(60) // 40).agg(
            n=pl.len(), mean=revenue.mean(), **spread
        )
        assert_same(judged(summary.drop("date"), layout=Layout(repeats="sum")).lift, test)


def test_variants_share_delta(draw):
    log = pl.DataFrame(
        {"variant": ["control", "new", "other"] * 40, "score": draw.normal(size=120)}
    )
    limits = stats.ttest_ind(*sides(log, "score"), equal_var=False).confidence_interval(0.975)
    lift = judged(log).arms[1].lift
    assert (lift.lower, lift.upper) == pytest.approx(tuple(limits))


def test_arms_with_the_same_tasks_get_the_paired_test(draw):
    control = draw.normal(0, 5, 30)
    wide = pl.DataFrame({"control": control, "new": control + draw.normal(0.5, 1, 30)})
    long = wide.with_row_index("task_id").unpivot(index="task_id", variable_name="model")
    for log in (wide, long):
        assert_same(judged(log).lift, stats.ttest_rel(wide["new"], wide["control"]))


@pytest.mark.parametrize(
    ("title", "given"), [("account_id", {}), ("region", {}), ("wave", {"cluster": "wave"})]
)
def test_clusters_of_one_size_get_the_test_of_their_means(draw, title, given):
    cluster = np.arange(2000) // 100
    columns = {"user_id": np.arange(2000), title: [f"c{number}" for number in cluster]}
    log = log_of(cluster % 2, **columns, converted=flips(draw, draw.random(20)[cluster]))
    means = log.group_by("variant", title).agg(pl.col("converted").mean())
    view = judged(log, **given)
    assert_same(view.lift, stats.ttest_ind(*sides(means, "converted"), equal_var=False))
    assert not view.held_by


def test_totals_of_shops_that_each_had_one_arm(draw):
    orders = draw.integers(50, 300, 12)
    test = stats.ttest_ind(orders[1::2] / 1_000, orders[::2] / 1_000, equal_var=False)
    for title in ("store", "store_id"):
        shops = {title: [f"s{number}" for number in range(12)]}
        assert_same(
            judged(log_of([0, 1] * 6, **shops, users=[1_000] * 12, orders=orders)).lift, test
        )


def test_one_persons_trials_are_not_independent(draw):
    rates = draw.beta(1, 4, 200)
    log = log_of(np.arange(200) % 2, views=[50] * 200, clicks=draw.binomial(50, rates))
    test = stats.ttest_ind(*(clicks / 50 for clicks in sides(log, "clicks")), equal_var=False)
    assert_same(judged(log).lift, test)
    named = Layout(trials_column="views")
    assert_same(judged(log.with_row_index("user_id"), layout=named).lift, test)


def test_covariates_give_the_analysis_of_covariance(draw):
    log, request = made_up.with_covariates(draw, 5_000)
    columns = [log["variant"] == "new", log["past_spend"], *log["device"].to_dummies()]
    design = np.column_stack(columns).astype(float)
    fit, (squares,), *_ = np.linalg.lstsq(design, log["revenue"].to_numpy())
    reach = 1.96 * np.sqrt(squares / 4_995 * np.linalg.inv(design.T @ design)[0, 0])
    lift, plain = judged(log, **request).lift, judged(log).lift
    assert (lift.lower, lift.upper) == pytest.approx(
        (fit[0] - reach, fit[0] + reach), abs=reach / 50
    )
    assert lift.upper - lift.lower < 0.6 * (plain.upper - plain.lower)


def test_all_outcomes_and_segments_are_shown_and_only_names_choose_the_deciding_one(draw):
    is_new, size = np.arange(4_000) % 2, 4_000
    log = log_of(
        is_new,
        clicked=flips(draw, 0.2 + 0.3 * is_new),
        converted=flips(draw, 0.1, size),
        depth=draw.normal(size=size),
        country=["nz"] * 6 + ["de"] * 1_994 + ["fr"] * 2_000,
    )
    view = judged(log, segments=("country",))
    assert (view.outcome, view.decision) == ("converted", None)
    assert [(one.name, one.lift.lower > 0) for one in view.metrics] == [("clicked", True)]
    sizes = [(one.value, one.visitors) for one in view.segments]
    assert sizes == [("de", 1_994), ("fr", 2_000), (None, 6)]
    alone = judged(log.filter(country="fr"), definition={"delta": 0.05 / 3}).lift
    assert view.segments[1].lift == alone
    view = judged(log, metrics=("clicked", "depth"))
    assert (view.outcome, [one.name for one in view.metrics]) == ("converted", ["clicked", "depth"])


def test_a_winner_that_harms_another_outcome_is_not_simply_shipped(draw):
    is_new = np.arange(2_000) % 2
    rates = 0.1 + 0.2 * is_new
    view = judged(log_of(is_new, bought=flips(draw, rates), refunded=flips(draw, rates)))
    assert view.conclusion.next_step == "Ship 'new', if you accept its effect on 'refunded'."


@pytest.mark.parametrize("values", [[0, 0], [5.0, 5.0], [1.5, 2.5]])
def test_a_few_equal_values_rule_nothing_out(values):
    view = judged(log_of([0, 1] * 3, revenue=values * 3))
    assert view.decision is None
    assert view.shortfall.baseline is None or view.shortfall.baseline > 0.4


def test_rounding_is_no_difference():
    view = judged(log_of([0] * 70 + [1] * 90, score=[0.1] * 160))
    assert (view.lift.value, view.decision) == (0, None)


@pytest.mark.parametrize("is_summary", [False, True])
def test_a_small_arm_with_no_buyers_gets_the_pooled_test(is_summary):
    revenue = pl.col("revenue")
    log = log_of([0] * 100 + [1] * 9_900, revenue=[0.0] * 9_800 + [20.0] * 200)
    pooled = stats.ttest_ind(*sides(log, "revenue"))
    if is_summary:
        log = log.group_by("variant").agg(n=pl.len(), mean=revenue.mean(), sd=revenue.std())
    view = judged(log, split={"control": 1, "new": 99})
    assert view.decision is None
    assert view.lift.lower == pytest.approx(pooled.confidence_interval().low, rel=1e-4)
    assert view.lift.p_value == pytest.approx(pooled.pvalue, rel=1e-4)
    assert view.arms[0].upper > view.arms[1].mean


def test_an_arm_with_no_buyers_in_one_small_stratum():
    log = log_of(
        [0, 1, 0, 1],
        date=["2026-03-01"] * 2 + ["2026-03-02"] * 2,
        visitors=[5_000, 5_000, 100, 9_900],
        orders=[100, 100, 0, 198],
    )
    view = judged(log, split={"control": 51, "new": 149})
    assert (view.decision, view.held_by) == (None, [])
    assert view.lift.p_value == pytest.approx(0.16, abs=0.01)


def test_a_few_clicks_are_no_surer_than_an_exact_test_says():
    log = log_of([0, 1], visitors=[500, 49_500], orders=[2, 990])
    exact = 2 * stats.hypergeom.cdf(2, 50_000, 992, 500)
    assert judged(log, split={"control": 1, "new": 99}).lift.p_value >= exact


def test_strata_leave_a_paired_test_its_precision(draw):
    scores = np.tile(draw.normal(0, 5, 200), 2) + draw.normal(0, 0.5, 400)
    tasks = np.arange(400) % 200
    log = log_of(np.arange(400) // 200, task_id=tasks, topic=["a", "b"] * 200, score=scores)
    plain, within = judged(log).lift, judged(log, covariates=("topic",)).lift
    assert within.upper == pytest.approx(plain.upper, rel=0.02)


def test_a_relative_tolerance_allows_for_the_baselines_error():
    log = log_of([0, 1], visitors=[1_000, 9_000], orders=[200, 2_430])
    view = judged(log, split={"control": 1, "new": 9})
    lift = view.lift
    assert lift.upper / 0.2 < 0.5 < lift.relative_upper < 0.6
    for tolerance, kind in ((0.5, "keep_baseline"), (0.6, "no_worse")):
        definition = {"goal": "minimize", "ties": "change", "relative_epsilon": tolerance}
        view = judged(log, split={"control": 1, "new": 9}, definition=definition)
        assert view.conclusion.kind == kind
