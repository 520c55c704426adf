"""Bad input gets a problem that names the cause, and stores nothing."""

import json
import socket

import pytest

from service import limits
from tests.harness.experiment import CLICKS, definition, edges, ok, refused

JSON = {"Content-Type": "application/json"}
PATH = {"kind": "path", "source": "s", "target": "t"}


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def with_payload(payload):
    return {"arms": ["a", "b", {"name": "c", "payload": payload}]}


DEFINITIONS = {
    "duplicate names": ({"arms": ["a", "b", "a"]}, "duplicate 'a'"),
    "names but for spaces": ({"arms": ["a", "b", "a "]}, "spaces"),
    "m of all arms": ({"structure": {"kind": "top_m", "m": 3}}, "only one action"),
    "m past the arms": ({"structure": {"kind": "top_m", "m": 4}}, "structure"),
    "one tree": ({"structure": {"kind": "spanning_tree"}, "arms": edges("ab", "bc")}, "one action"),
    "no path": ({"structure": PATH, "arms": edges("su", "vt")}, "'t'"),
    "odd cycle": (
        {"structure": {"kind": "matching"}, "arms": edges("ab", "bc", "ca")},
        "bipartite",
    ),
    "unexplored arm": ({"exploration": {"kind": "explicit", "actions": [["a"], ["b"]]}}, "'c'"),
    "unknown kind": ({"structure": {"kind": "tree"}}, "spanning_tree"),
    "unknown field": ({"detla": 0.1}, "detla"),
    "no reward": ({"reward": None}, "reward"),
    "delta of 1": ({"delta": 1}, "delta"),
    "delta as text": ({"delta": "0.1"}, "delta"),
    "NaN": ({"epsilon": float("nan")}, "epsilon"),
    "tiny sigma": ({"reward": {"model": "gaussian", "sigma": 1e-300}}, "sigma"),
    "NUL": ({"arms": ["a", "b", "c\0"]}, "NUL"),
    "surrogate": ({"description": "\ud800"}, "description"),
    "surrogate field": ({"\ud800": 1}, ""),
    "NUL in a payload": (with_payload({"\0": 1}), "NUL"),
    "NaN in a payload": (with_payload([float("nan")]), "finite"),
    "deep payload": (with_payload(nested(17)), "16 levels"),
    "large payload": (with_payload("x" * 17_000), "16384 bytes"),
    "too many arms": ({"arms": [str(place) for place in range(10_001)]}, "10000"),
    "huge budget": ({"max_rounds": 2**63}, "max_rounds"),
    "baseline": ({"baseline": ["a"]}, "baseline"),
    "half a window": ({"window": {"seconds": 5}}, "default_reward"),
    "default out of range": (
        {"reward": CLICKS, "window": {"seconds": 5, "default_reward": 2}},
        "default_reward",
    ),
}


@pytest.mark.parametrize(("fields", "cause"), DEFINITIONS.values(), ids=DEFINITIONS)
def test_a_bad_definition(http, fields, cause):
    body = definition(**fields)
    assert cause in refused(http.post("/experiments", content=json.dumps(body), headers=JSON), 422)
    refused(http.get(f"/experiments/{body['id']}"), 404)


@pytest.mark.parametrize("id", ["", "a/b", "..", "a b", "x" * 65, "é", "a\n", 7])
def test_a_bad_id(http, id):
    assert "id" in refused(http.post("/experiments", json=definition(id=id)), 422)


def test_bad_rewards(create, http):
    experiment = create()
    assignment = experiment.next()
    first, second = assignment["action"]
    (unassigned,) = set("abc") - {first, second}
    before = experiment.view()

    for value in (
        "NaN",
        "1e999",
        "-Infinity",
        "1e308",
        '"true"',
        '"1.5"',
        "[1]",
        "9" * 400,
    ):
        body = json.dumps(experiment.item({first: 1.0, second: "?"}, assignment))
        response = http.post("/feedback", content=body.replace('"?"', value), headers=JSON)
        assert f"rewards.{second}" in refused(response, 422), value
    for arm, code in (("spot", "unknown_arm"), (unassigned, "unassigned_arm")):
        assert repr(arm) in refused(experiment.report({first: 1, arm: 1}, assignment), 422, code)
    for round in ({"unit": "\0"}, {"event_id": "\ud800"}, {}, {"unit": "u", "event_id": "e"}):
        body = json.dumps(experiment.item({first: 1.0}, **round))
        refused(http.post("/feedback", content=body, headers=JSON), 422)
    refused(experiment.report({}, assignment), 422)
    refused(experiment.report({first: 1}, assignment_id="nothing"), 404, "unknown_assignment")
    assert experiment.view() == before


@pytest.mark.parametrize("value", [0.5, 2, -1])
def test_a_click_is_zero_or_one(create, value):
    response = create(reward=CLICKS).report({"a": value}, event_id="e")
    assert "'a'" in refused(response, 422, "invalid_reward")


def test_one_reward_for_a_whole_action_gets_the_recipe(create, http):
    body = {"experiment_id": create().id, "unit": "u", "reward": 1}
    assert '"feedback": "total"' in refused(http.post("/feedback", json=body), 422)


@pytest.mark.parametrize(
    ("content", "headers", "cause"),
    [
        (b"{", JSON, "not JSON"),
        (b"\xff\xfe{", JSON, "JSON"),
        (b"[" * 100_000, JSON, "JSON"),
        (b"[]", JSON, "body"),
        (b"", JSON, "body"),
    ],
    ids=["cut short", "not UTF-8", "deep", "a list", "empty"],
)
@pytest.mark.parametrize("route", ["/experiments", "/feedback"])
def test_a_malformed_body(http, route, content, headers, cause):
    assert cause in refused(http.post(route, content=content, headers=headers), 422)


def test_bad_requests_for_assignments(create, http):
    experiment = create()
    for body in ({}, {"count": 0}, {"count": 1001}, {"count": 1, "units": ["u"]}, {"units": [1.5]}):
        refused(http.post(f"{experiment.path}/assignments", json=body), 422)
    for query in ("unit=", "unit=%00", "unit=" + "u" * 513, "unit=%ff", "user=u", "unit=a&unit=b"):
        assert "u" in refused(http.get(f"{experiment.path}/next?{query}"), 422), query
    refused(http.post("/feedback/batch", json={"items": [{}] * 1001}), 422)
    refused(http.get("/experiments/%00/next"), 404, "unknown_experiment")
    assert experiment.view()["pending"] == 0


def test_a_large_body_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(
            b"POST /feedback HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000000\r\n\r\n"
        )
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("route", ["/experiments", "/feedback"])
def test_a_large_body_of_undeclared_length(http, route):
    chunks = (b" " * limits.MEBIBYTE for _ in range(5))
    refused(http.post(route, content=chunks, headers=JSON), 413, "body_too_large")


def test_unknown_routes_and_methods(http):
    refused(http.get("/nothing"), 404, "unknown_route")
    refused(http.get("/feedback"), 405, "method_not_allowed")
    ok(http.get("/healthz"))


def test_a_flood_of_mistakes_is_refused_at_the_first(http):
    flood = {f"k{number}": "x" for number in range(5_000)}
    explicit = definition(structure={"kind": "explicit", "actions": [[1] * 50] * 50})
    for route, body in (
        ("/feedback", flood),
        ("/feedback", {"experiment_id": "x", "unit": "u", "rewards": flood}),
        ("/experiments", definition(arms=[flood, flood])),
        ("/experiments", explicit),
        ("/plans", {"definition": definition(), "means": flood}),
    ):
        assert refused(http.post(route, json=body), 422).count(": ") == 1


def test_a_batch_is_limited_by_its_largest_action(create, http):
    heavy = [{"name": f"h{n}", "slot": f"h{n}", "payload": "x" * 16_000} for n in range(20)]
    plain = [{"name": f"p{n}", "slot": "plain"} for n in range(200)]
    experiment = create(structure={"kind": "slots"}, arms=heavy + plain)
    reply = http.post(f"{experiment.path}/assignments", json={"count": 30})
    assert "at most 26" in refused(reply, 413, "batch_too_large")
