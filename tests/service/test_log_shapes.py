"""Imports of logs that are not in the export's form."""

import pytest

from service import limits
from tests.harness.experiment import CLICKS, ONE, ok, refused

TOTALS = "arm;day;views;reward\na;1.03;1.000;50\nb;1.03;800;64\na;2.03;500;10\nb;2.03;200;16\n"
BY_DAY = {"event_column": "day", "trials_column": "views"}
NO_IDS = "arm,reward\na,1\na,1\nb,0\n"
REPEATS = "visitor,arm,reward\nv1,a,0\nv2,b,1\nv1,a,1\nv1,a,1\n"


@pytest.fixture
def experiment(create):
    return create(arms=["a", "b"], structure=ONE, reward=CLICKS)


def figures(experiment):
    return [(arm["count"], arm["mean"]) for arm in experiment.view()["arms"]]


def outcome(response):
    receipt = ok(response)
    return receipt["accepted"], receipt["duplicates"], [w["code"] for w in receipt["warnings"]]


def test_truths_and_epoch_times(experiment):
    rows = "1,a,TRUE,1767225600\n2,a,no,1767225600000\n3,b, Yes ,1767225600\n"
    ok(experiment.upload(f"event_id,arm,reward,at\n{rows}"))
    assert figures(experiment) == [(2, 0.5), (1, 1)]
    assert experiment.export().count(b"2026-01-01T00:00:00Z") == 3


def test_a_file_without_ids_counts_once_however_it_is_saved(experiment):
    assert outcome(experiment.upload(NO_IDS)) == (3, 0, [])
    assert outcome(experiment.upload("Reward;Arm\r\nyes;a\r\n1,0;a\r\n\r\n0;b")) == (0, 3, [])
    assert outcome(experiment.upload(experiment.export())) == (0, 3, [])


def test_a_file_without_ids_may_grow(experiment):
    ok(experiment.upload(NO_IDS))
    assert outcome(experiment.upload(NO_IDS + "b,0\n")) == (1, 3, [])
    assert outcome(experiment.upload(NO_IDS + "b,0\nb,1\n")) == (1, 4, [])
    assert outcome(experiment.upload(NO_IDS)) == (0, 3, [])
    assert figures(experiment) == [(2, 1), (3, pytest.approx(1 / 3))]


@pytest.mark.parametrize(
    "other", ["arm,reward\na,1\na,1\nb,1\n", "arm,reward,day\na,1,Tue\na,1,Tue\nb,0,Tue\n"]
)
def test_another_file_without_ids_loses_no_row(experiment, other):
    ok(experiment.upload(NO_IDS))
    assert outcome(experiment.upload(other)) == (3, 0, ["rows_without_ids"])


def test_equal_parts_of_one_file_both_count(experiment):
    ok(experiment.upload(NO_IDS))
    assert outcome(experiment.upload(NO_IDS, first_line=4)) == (3, 0, [])


def test_a_visitors_id_is_not_passed_over(experiment):
    assert "--repeats" in refused(experiment.upload(REPEATS), 422, "invalid_csv")
    assert ok(experiment.upload(REPEATS, event_column="none"))["accepted"] == 4


@pytest.mark.parametrize(("rule", "reward"), [("first", 0), ("max", 1), ("sum", 2)])
def test_repeats(create, rule, reward):
    experiment = create()
    assert outcome(experiment.upload(REPEATS, repeats=rule)) == (2, 2, [])
    assert outcome(experiment.upload(REPEATS, repeats=rule)) == (0, 4, [])
    assert experiment.events() == [{"a": reward}, {"b": 1}]


def test_the_first_stands_across_files_unless_a_new_row_is_older(experiment):
    def upload(reward, day):
        return experiment.upload(f"user,arm,reward,at\nu,a,{reward},2026-01-{day}", repeats="first")

    ok(upload(0, 15))
    assert outcome(upload(1, 16)) == (0, 1, [])
    refused(upload(1, 14), 409, "conflicting_reward")


def test_a_visitor_in_both_variants_is_reported(experiment):
    receipt = ok(experiment.upload("visitor,arm,reward\nv1,a,1\nv1,b,1\nv2,a,0\n"))
    assert receipt["warnings"] == experiment.view()["warnings"]
    assert receipt["warnings"][0]["detail"].startswith("1 id has")


def test_a_column_for_each_arm(create):
    experiment = create(arms=["a", "b"], structure=ONE, reward=CLICKS | {"correlated": True})
    content = "question_id\tA\tb\tnote\n1\t1\t0\tx\n2\t\t1\tx\n"
    receipt = ok(experiment.upload(content))
    assert (receipt["warnings"], "Not used: 'note'" in receipt["columns"]) == ([], True)
    assert experiment.events() == [{"a": 1, "b": 0}, {"b": 1}]
    refused(experiment.upload(content, arm_columns="a,note"), 422, "unknown_arm")


def test_a_wide_file_past_the_cap_is_refused(create):
    arms = [f"m{number}" for number in range(100)]
    content = ",".join(arms) + ("\n" + "1," * 100) * (limits.MAX_IMPORT_CELLS // 100 + 1)
    assert "--in-parts" in refused(create(arms=arms).upload(content), 413, "too_many_rows")


@pytest.mark.parametrize("layout", [BY_DAY, {"trials_column": "views"}], ids=["ids", "no ids"])
def test_totals_count_once_and_export_as_totals(experiment, create, layout):
    assert outcome(experiment.upload(TOTALS, **layout)) == (2500, 0, [])
    assert outcome(experiment.upload(TOTALS, **layout)) == (0, 2500, [])
    assert (figures(experiment), experiment.view()["rounds"]) == (
        [(1500, 0.04), (1000, 0.08)],
        2500,
    )

    ok(experiment.report({"a": 1}, event_id="1.03"))
    exported, copy = experiment.export(), create(arms=["a", "b"], structure=ONE, reward=CLICKS)
    assert len(exported.splitlines()) == 6
    assert outcome(experiment.upload(exported)) == (0, 2501, [])
    assert outcome(copy.upload(exported)) == (2501, 0, [])
    assert copy.view()["rounds"] == experiment.view()["rounds"] == 2501
    assert copy.arms("mean") == pytest.approx(experiment.arms("mean"))


def test_billions_of_trials_are_two_rows(experiment):
    content = "arm,reward,n\na,100000000,5000000000\nb,101000000,5000000000\nb,0,0\n"
    assert ok(experiment.upload(content, trials_column="n"))["status"] == "decided"
    assert experiment.view()["decision"]["rounds"] == 10**10
    assert len(experiment.export().splitlines()) == 3


@pytest.mark.parametrize(
    ("row", "status", "cause"),
    [
        ("a;3.03;5;6", 422, "6 successes in 5 trials"),
        ("a;3.03;5;-1", 422, "-1 successes"),
        ("a;3.03;5;0,5", 422, "whole numbers"),
        ("a;3.03;1e11;1", 422, "up to 10,000,000,000"),
        ("a;3.03;;1", 422, "the views is blank"),
        ("a;Total;1500;60", 422, "seems to add up"),
        ("a;1.03;1001;50", 409, "already has 50 successes in 1,000 trials"),
    ],
)
def test_a_bad_total_is_named_and_nothing_counts(experiment, row, status, cause):
    ok(experiment.upload(TOTALS, **BY_DAY))
    content = f"arm;day;views;reward\nb;3.03;9;1\n{row}"
    detail = refused(experiment.upload(content, **BY_DAY), status)
    assert (detail[:8], cause in detail) == ("line 3: ", True)
    assert experiment.view()["rounds"] == 2500


def test_totals_are_never_taken_for_other_rewards(experiment, create):
    detail = refused(experiment.upload(TOTALS, event_column="day"), 422, "invalid_reward")
    assert "--trials-column" in detail
    assert "clip" not in detail
    assert "bernoulli" in refused(create().upload(TOTALS, **BY_DAY), 422, "invalid_reward")


def test_totals_are_kept_under_the_randomised_rule_and_are_no_evidence(create):
    seasonal = create(reward=CLICKS, seasonal=True)
    assert ok(seasonal.upload(TOTALS, **BY_DAY))["accepted"] == 2500
    view = seasonal.view()
    assert (view["rounds"], view["evidence"]["progress"]) == (2500, 0)
    assert "2,500 outside rewards" in view["notes"][0]


def test_a_column_called_trials_is_only_one_more_column(experiment):
    assert ok(experiment.upload("event_id,arm,reward,at,trials\n1,a,1,,9\n"))["accepted"] == 1
