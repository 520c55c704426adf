"""One reward for a whole action, over HTTP and in CSV."""

import pytest

from tests.harness.experiment import CLICKS, Experiment, ok, refused

TOTAL = {"feedback": "total", "reward": CLICKS}
SLOTS = [{"name": name, "slot": name[0]} for name in ("x1", "x2", "y1", "y2")]
PAGE = {"structure": {"kind": "slots"}, "arms": SLOTS, **TOTAL}


def send(experiment, **body):
    return experiment.http.post("/feedback", json={"experiment_id": experiment.id, **body})


def upload(experiment, text, **query):
    path, headers = f"{experiment.path}/observations", {"Content-Type": "text/csv"}
    return experiment.http.post(path, content=text, headers=headers, params=query)


def test_a_reward_in_the_wrong_form_is_shown_the_right_one(http):
    page, plain = Experiment.create(http, **PAGE), Experiment.create(http, reward=CLICKS)
    served = page.next()
    wrong = send(page, assignment_id=served["assignment_id"], rewards={served["action"][0]: 1})
    assert '"reward"' in refused(wrong, 422)
    wrong = send(plain, assignment_id=plain.next()["assignment_id"], reward=1)
    assert '"rewards"' in refused(wrong, 422)
    assert ok(send(page, assignment_id=served["assignment_id"], reward=True))["accepted"] == 1


def test_an_export_imports_again_and_into_another_experiment(http):
    first, second = (Experiment.create(http, seasonal=False, **TOTAL) for _ in range(2))
    for served in first.batch(30):
        reward = "a" in served["action"]
        ok(send(first, assignment_id=served["assignment_id"], reward=reward))
    export = first.export()
    assert export.startswith(b"event_id,action,reward,at")
    assert ok(upload(first, export))["duplicates"] == 30
    assert ok(upload(second, export))["accepted"] == 30
    assert second.view()["arms"] == first.view()["arms"]


def test_a_file_answers_a_factorial_tests_assignments_and_brings_outside_events(http):
    page = Experiment.create(http, interactions=False, **PAGE)
    rows = [
        '{};"[""{}"", ""{}""]";yes'.format(one["assignment_id"], *reversed(one["action"]))
        for one in page.batch(5)
    ]
    text = "\n".join(["event_id;page;reward", *rows])
    assert ok(upload(page, text, arm_column="page"))["accepted"] == page.view()["rounds"] == 5
    assert ok(upload(page, 'event_id,action,reward\n1,"[""x1"",""y1""]",1\n'))["accepted"] == 1
    assert (page.view()["rounds"], page.view()["method"]) == (6, "randomised")


def test_rows_without_ids_count_once(http):
    experiment = Experiment.create(http, **TOTAL)
    text = 'action\treward\n["a","b"]\t1\n["b", "a"]\t0\n["c","a"]\t0\n'
    assert [ok(upload(experiment, text))["accepted"] for _ in range(2)] == [3, 0]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("2\ta\t1", "line 3: the action 'a' is not a JSON list"),
        ('2\t["a","z"]\t1', "line 3: unknown arm 'z'"),
        ('2\t["a"]\t1', "line 3: action"),
        ('2\t["a","a","b"]\t1', "line 3: action"),
        ('2\t["a","c"]\t7', "line 3: "),
        ('1\t["a","c"]\t1', "line 3: event '1' has another action on line 2"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_counted(http, rows, cause):
    experiment = Experiment.create(http, **TOTAL)
    text = f'event_id\taction\treward\n1\t["a","b"]\t1\n{rows}\n'
    assert cause in refused(upload(experiment, text), 422)
    assert experiment.view()["rounds"] == 0


def test_a_file_of_each_arms_rewards_is_told_of_the_action_column(http):
    problem = refused(upload(Experiment.create(http, **TOTAL), "event_id,arm,reward\n1,a,1\n"), 422)
    assert "'action'" in problem
