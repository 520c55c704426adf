"""Attributes reach the service by every route, and a bad one never costs the page its action."""

from tests.clients.driven import in_each_language, plain, stored_attributes
from tests.harness.experiment import new_id

KINDS = {"device": "category", "is new": "category", "tier": "category", "past_spend": "number"}


@in_each_language
def test_a_query_a_page_and_a_body_store_the_same_values(service, proxy, connect):
    experiment, client = plain(service, attributes=KINDS), connect()
    given = {"device": "a&b=é +%", "is new": True, "tier": 2.0, "past_spend": 12.5}
    too_long_for_a_query = given | {f"unknown{place}": "é" * 200 for place in range(3)}
    units = [new_id() for _ in range(3)]
    client.next(experiment, unit=units[0], attributes=given)
    client.next_all([experiment], unit=units[1], attributes=given)
    client.next(experiment, unit=units[2], attributes=too_long_for_a_query)
    routes = [request.path.partition("?")[0] for request in proxy.requests]
    assert routes == [f"{experiment.path}/next", "/assignments", f"{experiment.path}/assignments"]
    stored = {"device": "a&b=é +%", "is new": "true", "tier": "2", "past_spend": 12.5}
    assert [stored_attributes(service, unit) for unit in units] == [stored] * 3


@in_each_language
def test_bad_values_and_those_past_the_limit_are_left_out(service, connect):
    bad = {
        "missing": None,
        "infinite": float("inf"),
        "long": "x" * 201,
        "nul": "a\0b",
        "surrogate": "\ud800",
        "nested": {"a": [1]},
    }
    kinds = KINDS | dict.fromkeys(bad, "category")
    experiment, client = plain(service, attributes=kinds), connect()
    largest = {chr(0x1F600 + place) * 200: "😀" * 200 for place in range(98)}
    cases = [
        (bad | {"past_spend": "much", "": 1, "tier": "gold"}, {"tier": "gold"}),
        (
            bad | largest | {"device": "😀" * 200, "past_spend": 3, "tier": "the 101st"},
            {"device": "😀" * 200, "past_spend": 3},
        ),
        ("device=mobile", {}),
    ]
    for given, stored in cases:
        alone, on_page = new_id(), new_id()
        shown = [
            client.next(experiment, unit=alone, attributes=given),
            *client.next_all([experiment], unit=on_page, attributes=given),
        ]
        assert [one["error"] for one in shown] == [None, None]
        assert stored_attributes(service, alone) == stored_attributes(service, on_page) == stored
