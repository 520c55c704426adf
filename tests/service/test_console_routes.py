"""What the console reads: searches and pages of the list, files of arms, and what is served."""

from itertools import pairwise

import pytest

from tests.harness.experiment import CLICKS, ONE, edges, new_id, ok, refused
from tests.harness.holds import held
from tests.harness.server import eventually


def listed(http, **query):
    return ok(http.get("/experiments", params=query))


def ids_of(page):
    return [one["id"] for one in page["experiments"]]


def test_a_search_takes_every_character_as_text(create, http):
    mark = new_id()
    texts = ["100% İstanbul", "100 ISPARTA a_b", "axb back\\slash", "Straße 東京 Crème"]
    ids = [create(id=f"{mark}-{n}", description=text).id for n, text in enumerate(texts)]
    ids.append(create(id=f"{mark}-Plain").id)
    searches = {"%": [0], "_": [1], "a_b": [1], "\\": [2], "istanbul": [0], "ısparta": [1]}
    searches |= {"creme STRASSE": [3], "東": [3], "PLAIN": [4], "none": [], "\0": [], "'": []}
    for words, places in searches.items():
        assert ids_of(listed(http, q=f"{mark} {words}")) == [ids[n] for n in places], words
    refused(http.get("/experiments", params={"q": "x" * 201}), 422)


def test_pages_lead_both_ways_and_count_all(create, http):
    mark = new_id()
    ids = [create(id=f"{mark}-{n}").id for n in range(5)]
    pages = [listed(http, q=mark, limit=2)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(listed(http, q=mark, limit=2, cursor=cursor))
    assert list(map(ids_of, pages)) == [ids[:2], ids[2:4], ids[4:]]
    assert {page["counts"]["all"] for page in pages} == {5}
    assert [page["offset"] for page in pages] == [0, 2, 4]
    assert pages[0]["previous_cursor"] is None
    for earlier, later in pairwise(pages):
        assert listed(http, q=mark, limit=2, before=later["previous_cursor"]) == earlier
    refused(http.get("/experiments?cursor=a&before=b"), 422)


def test_warnings_are_filtered_and_counted(create, http):
    mark = new_id()
    route = {"structure": {"kind": "path", "source": "s", "target": "t"}}
    route["arms"] = edges("sa", "sb", "ab", "at", "bt")
    sound = create(description=mark, **route)  # it has only a note
    warned, paused = (create(description=mark, structure=ONE, arms=["a", "b"]) for _ in range(2))
    for experiment in (warned, paused):
        ok(experiment.retire("a"))
    ok(paused.do("pause"))
    page = listed(http, q=mark, warnings=True, status="running")
    assert ids_of(page) == [warned.id]
    others = {"decided": 0, "inconclusive": 0}
    assert page["counts"] == {"all": 2, "running": 1, "paused": 1, "warnings": 1, **others}
    assert ids_of(listed(http, q=mark, warnings=False)) == [sound.id]


def test_switched_off_and_held_experiments_are_filtered(create, http):
    mark = new_id()
    off, _ = create(description=mark), create(description=mark)
    ok(http.patch(off.path, json={"serve": ["a", "b"]}))
    waiting = held(http, description=mark)
    ok(held(http, description=mark).accept("correlation"))
    for only, ids in {"switched_off": [off.id], "held": [waiting.id], "damaged": []}.items():
        page = listed(http, q=mark, only=only)
        assert (ids_of(page), page["counts"]["all"]) == (ids, len(ids))


def test_the_view_counts_the_values_that_a_window_still_holds(create, http):
    metrics = [{"name": name, "reward": CLICKS} for name in ("refund", "call")]
    window = {"seconds": 3_600, "default_reward": 0}
    experiment, unit = (
        create(structure=ONE, window=window, metric="paid", metrics=metrics),
        new_id(),
    )
    experiment.next(unit=unit)
    events = [{"unit": unit, "metric": name} for name in ("paid", "refund")]
    ok(http.post("/events", json={"events": events}))
    view = experiment.view()
    assert view["rounds"] == 0
    assert view["received"] == {"rewards": 1, "metrics": {"refund": 1, "call": 0}}


def test_history_keeps_each_lift_as_it_stood_while_that_is_still_true(create, http):
    experiment, seen = create(structure=ONE, baseline=["a"], seed=1), []

    def lifts():
        return [point["lifts"] for point in ok(http.get(f"{experiment.path}/history"))["points"]]

    for batch in range(3):
        units = [f"{experiment.id} {batch} {number}" for number in range(30)]
        experiment.answer(experiment.batch(units=units), lambda arm: 0.1 * (arm == "b"))
        eventually(lambda: len(lifts()) > len(seen))
        seen.append({name: lift for name, lift in experiment.arms("lift").items() if lift})
    assert lifts() == seen
    assert seen[-1]["b"]["lower"] < seen[-1]["b"]["value"] == pytest.approx(0.1)

    ok(http.post("/units/remove", json={"units": units[:1]}))
    assert lifts()[:2] == seen[:2]
    assert seen[2] not in lifts()
    ok(experiment.retire("a", baseline=["c"]))
    assert lifts()[:2] == [{}, {}]


def test_the_view_says_what_visitors_get_without_an_assignment(create, http):
    experiment = create(structure=ONE, max_rounds=3)
    experiment.batch(2)
    assert experiment.view().items() >= {"places_left": 1, "leader_value": None}.items()
    # An arm with no reward would tie with this one, and "a" wins ties.
    experiment.answer([experiment.next(exclude=["b", "c"])], lambda _: 0.25)
    eventually(lambda: experiment.view()["leader"])
    view = experiment.view()
    assert (view["places_left"], view["leader_value"]) == (0, 0.25)
    assert view["fallback"] == experiment.next()["action"]
    assert ok(http.patch(experiment.path, json={"serve": ["c"]}))["fallback"] == ["c"]


def test_once_decided_the_fallback_is_the_decision_and_not_the_baseline(create):
    experiment = create(structure=ONE, baseline=["a"])
    view = experiment.play({"a": 0, "b": 5, "c": 0})
    assert view["fallback"] == experiment.next()["action"] == ["b"]


def test_a_file_of_arms_is_read_as_the_command_reads_it(http):
    read = ok(http.post("/files/arms", content="Name;Slot;Mean;Payload\na;top;0,5;\nb;top;;[1]\n"))
    arms = [{"name": "a", "slot": "top"}, {"name": "b", "slot": "top", "payload": [1]}]
    assert read == {"arms": arms, "means": {"a": 0.5}}
    assert ok(http.post("/files/arms", content="name,mean\na,high\n"))["means"] == {}
    long = "name\n" + "".join(f"a long name for the arm {n}\n" for n in range(5_000))
    assert len(ok(http.post("/files/arms", content=long))["arms"]) == 5_000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name\na\na\n", "line 3"),
        ("name,payload\na,NaN\n", "finite"),
        ("name\n" + "".join(f"the arm number {n}\n" for n in range(10_001)), "10000"),
    ],
    ids=["repeat", "payload", "too many"],
)
def test_a_bad_file_of_arms_names_its_fault(http, content, cause):
    assert cause in refused(http.post("/files/arms", content=content), 422)
