"""Traffic that would mislead plain means, over HTTP and with default settings."""

import numpy as np
import pytest

from tests.harness.audit import audit
from tests.harness.experiment import GAUSSIAN, Experiment, new_id, ok, refused
from tests.harness.server import Server, eventually

BATCH = 200
MOST_BATCHES = 150


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The rules are the same on either database."""
    with Server(f"sqlite:///{tmp_path_factory.mktemp('default')}/pfws.db") as running:
        yield running
        assert '"level":"error"' not in running.log


@pytest.fixture
def create(server):
    """Creates experiments with just these fields. After the test, each must equal a recount."""
    created = []

    def create_one(**fields):
        body = {"id": new_id(), "seed": 0, **fields}
        created.append(Experiment(server.http, body["id"]))
        ok(server.http.post("/experiments", json=body), 201)
        return created[-1]

    yield create_one
    for experiment in created:
        audit(server.database, experiment.id)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def batches(experiment, size=BATCH):
    """Its assignments, for as long as it is running."""
    for _ in range(MOST_BATCHES):
        batch = experiment.batch(size)
        if batch[0]["status"] != "running":
            return
        yield batch
    raise AssertionError(f"still running: {experiment.view()}")


def clicks(rates, rng, factor=1.0):
    return lambda arm: int(rng.random() < factor * rates[arm])


def result(experiment):
    view = experiment.view()
    return sorted(view["decision"]["action"]), view["decision"]["guarantee"], view["method"]


def logged(experiment, kind):
    items = ok(experiment.http.get("/activity", params={"experiment_id": experiment.id}))["items"]
    return [item for item in items if item["type"] == kind]


def test_a_sale_that_lifts_every_rate(create, rng):
    rates = {"a": 0.26, "b": 0.2, "c": 0.2, "d": 0.1, "e": 0.1}
    experiment = create(arms=[*rates])
    for place, batch in enumerate(batches(experiment)):
        experiment.answer(batch, clicks(rates, rng, factor=1 if place < 4 else 3))
    assert result(experiment) == (["a"], "proven", "randomised")
    assert experiment.view()["warnings"] == []


def test_zeros_that_come_long_after_the_clicks(create, rng):
    rates = {"a": 0.3, "b": 0.2, "c": 0.15}
    experiment, click, zeros = create(arms=[*rates]), clicks(rates, rng), []
    for batch in batches(experiment):
        clicked = [one for one in batch if click(one["action"][0])]
        experiment.answer(clicked, lambda _: 1)
        zeros.append([one for one in batch if one not in clicked])
        if len(zeros) > 5:
            experiment.answer(zeros.pop(0), lambda _: 0)
    assert result(experiment) == (["a"], "proven", "randomised")


def test_an_arm_that_never_sends_its_zeros_is_held_until_that_is_accepted(create, rng):
    rates = {"control": 0.4, "new": 0.3}
    experiment, click = create(arms=[*rates], assignment_ttl_seconds=0.2), clicks(rates, rng)
    for batch in batches(experiment):
        rewards = [({one["action"][0]: click(one["action"][0])}, one) for one in batch]
        experiment.report_all([experiment.item(*one) for one in rewards if one[0] != {"new": 0}])
        eventually(lambda: not experiment.view()["pending"])
        if experiment.view()["held_by"]:
            break
    view = experiment.view()
    assert (view["decision"], view["leader"]) == (None, ["new"])
    assert "uneven_feedback" in view["held_by"]
    listed = ok(experiment.http.get("/experiments", params={"q": experiment.id}))["experiments"]
    assert [(one["method"], one["held_by"]) for one in listed] == [("randomised", view["held_by"])]

    assert "'uneven_feedback'" in refused(experiment.accept("near_tie"), 422, "invalid_request")
    assert ok(experiment.accept(*view["held_by"]))["held_by"] == []
    assert result(experiment) == (["new"], "conditional", "randomised")


def test_withdrawals_that_favour_one_arm_end_it_with_no_decision(create, rng):
    """A filter takes back half of the worse arm's visitors who did not click."""
    rates = {"control": 0.5, "new": 0.45}
    experiment, click = create(arms=[*rates]), clicks(rates, rng)
    for batch in batches(experiment):
        items = []
        for one in batch:
            reward = click(arm := one["action"][0])
            is_withdrawn = (arm, reward) == ("new", 0) and rng.random() < 0.5
            items.append(experiment.item({arm: None if is_withdrawn else reward}, one))
        experiment.report_all(items)
    view = experiment.view()
    assert (view["status"], view["ended_by"], view["leader"]) == ("inconclusive", "hold", ["new"])
    assert "'new'" in {one["code"]: one["detail"] for one in view["warnings"]}["uneven_feedback"]
    assert experiment.next()["action"] == ["control"]

    ok(experiment.accept("uneven_feedback"))
    assert result(experiment) == (["new"], "conditional", "randomised")
    (ended,), (accepted,) = (logged(experiment, kind) for kind in ("inconclusive", "accepted"))
    assert ended["held_by"] == accepted["codes"] == ["uneven_feedback"]


def test_one_stray_assignment_holds_nothing_back(create, rng):
    rates = {"control": 0.2, "new": 0.35}
    experiment = create(arms=[*rates])
    for place, batch in enumerate(batches(experiment, size=50)):
        experiment.answer(batch, clicks(rates, rng))
        if place == 2:
            experiment.next()
    assert result(experiment) == (["new"], "proven", "randomised")
    assert experiment.view()["pending"] == 1


def test_a_stray_that_comes_first_holds_nothing_back(create, rng):
    rates = {"control": 0.2, "new": 0.35}
    experiment = create(arms=[*rates])
    experiment.next()
    for batch in batches(experiment, size=50):
        experiment.answer(batch, clicks(rates, rng))
    assert result(experiment) == (["new"], "proven", "randomised")


def test_a_shop_that_always_has_something_sold_out_still_decides(create, rng):
    """Visitors who cannot see `a` buy far more, which would favour every other arm."""
    rates = {"a": 0.3, "b": 0.15, "c": 0.15, "d": 0.1}
    experiment = create(arms=[*rates])
    for sold_out in "abcd" * MOST_BATCHES:
        batch = experiment.batch(100, exclude=[sold_out])
        if batch[0]["status"] != "running":
            break
        assert all(one["action"] != [sold_out] for one in batch)
        experiment.answer(batch, clicks(rates, rng, factor=3 if sold_out == "a" else 1))
    assert result(experiment) == (["a"], "proven", "randomised")


@pytest.mark.parametrize("in_parts", [False, True], ids=["whole", "in parts"])
def test_a_declared_sigma_moves_on_correlation(create, rng, in_parts):
    means = {"a": 0.3, "b": 0.0, "c": 0.3, "d": 0.0}
    experiment = create(arms=[*means], structure={"kind": "top_m", "m": 2}, reward=GAUSSIAN)
    assert experiment.view()["method"] == "pooled"
    for batch in batches(experiment, size=100):
        rounds = [
            ({arm: rng.normal(means[arm] + shared, 0.43) for arm in one["action"]}, one)
            for one, shared in zip(batch, rng.normal(0, 0.9, len(batch)), strict=True)
        ]
        for part in (slice(1), slice(1, 2)) if in_parts else (slice(2),):
            parts = [(dict([*rewards.items()][part]), one) for rewards, one in rounds]
            experiment.report_all([experiment.item(*one) for one in parts])
    assert result(experiment) == (["a", "c"], "asymptotic", "randomised")
    (warning,) = logged(experiment, "warning")
    assert (warning["code"], "moved to the randomised" in warning["text"]) == ("correlation", True)


def test_a_declared_sigma_moves_on_drift(create, rng):
    means = {"a": 0.1, "b": 0.0} | dict.fromkeys("cdefgh", -1.0)
    experiment = create(arms=[*means], reward=GAUSSIAN)
    for place, batch in enumerate(batches(experiment)):
        risen = {arm: mean + (place >= 3) for arm, mean in means.items()}
        experiment.answer(batch, lambda arm, now=risen: rng.normal(now[arm]))
    assert result(experiment) == (["a"], "asymptotic", "randomised")
    (warning,) = logged(experiment, "warning")
    assert (warning["code"], "moved to the randomised" in warning["text"]) == ("drift", True)


def test_a_small_page_is_listed_so_its_effects_need_not_add_up(create, rng):
    """On average `bold` and `photo` are the better variants, but not together."""
    rates = {"plain sketch": 0.1, "bold sketch": 0.6, "plain photo": 0.4, "bold photo": 0.45}
    slots = {"plain": "title", "bold": "title", "sketch": "image", "photo": "image"}
    arms = [{"name": name, "slot": slot} for name, slot in slots.items()]
    experiment, click = create(arms=arms, feedback="total"), clicks(rates, rng)
    for batch in batches(experiment):
        rounds = [(one["assignment_id"], click(" ".join(one["action"]))) for one in batch]
        experiment.report_all(
            [{"experiment_id": experiment.id, "assignment_id": id, "reward": r} for id, r in rounds]
        )
    assert result(experiment) == (["bold", "sketch"], "proven", "randomised")
    view = experiment.view()
    assert view["definition"]["interactions"] is True
    assert [(one["slot"], one["leader"], one["settled"]) for one in view["slots"]] == [
        ("title", ["bold"], True),
        ("image", ["sketch"], True),
    ]


def test_an_import_is_judged_as_a_log_until_there_is_live_traffic(create, rng):
    rates = {"control": 0.2, "new": 0.35}
    experiment = create(arms=[*rates])
    ok(experiment.upload("arm,reward,n\ncontrol,35,100\nnew,25,100", trials_column="n"))
    view = experiment.view()
    assert (view["method"], view["evidence"]["guarantee"]) == ("pooled", "conditional")
    assert view["leader"] == ["control"]
    assert "judged as a log" in view["notes"][0]
    assert "seasonal: false keeps them" in view["notes"][1]
    for batch in batches(experiment):
        experiment.answer(batch, clicks(rates, rng))
    assert result(experiment) == (["new"], "proven", "randomised")
    view = experiment.view()
    (note,) = view["notes"]
    assert "200 outside rewards are in the counts, but are no evidence" in note
    assert "seasonal: false keeps them" in note
    assert sum(arm["count"] for arm in view["arms"]) == view["rounds"]
