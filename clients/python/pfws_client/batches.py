"""The routes that queued items go to, and what their results mean for each item."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pfws_client import wire
from pfws_client.transport import Failure, Transport, experiment_path, refusal

BATCH = 500
ASSIGNMENT_ID = re.compile(r"[\w-]{1,200}", re.ASCII)
# An event is also ignored in the normal course of things, as when it happens after its window.
LOSSES = ("late", "other_team")


@dataclass(frozen=True, slots=True)
class Route:
    """`send` gives an outcome for each item, which is None if it is stored, or raises `Failure`."""

    send: Callable[[Transport, list[bytes]], list[Failure | None]]
    most_items: int = BATCH


def feedback_route() -> Route:
    return _batch_route("/feedback/batch", '{"items":', _judge_receipt)


def events_route(teams: Sequence[str]) -> Route:
    return _batch_route("/events", f'{{"teams":{json.dumps(list(teams))},"events":', _judge_event)


def withdrawals_route() -> Route:
    def send(transport: Transport, items: list[bytes]) -> list[Failure | None]:
        return [withdraw(transport, **json.loads(item)) for item in items]

    return Route(send, most_items=1)


def withdraw(transport: Transport, experiment_id: str, assignment_id: str) -> Failure | None:
    # An id may come from a link, and a proxy would follow "../" in it to another route.
    if not ASSIGNMENT_ID.fullmatch(assignment_id):
        return Failure("unknown_assignment", "that is not an assignment's id", 404)
    path = f"{experiment_path(experiment_id)}/assignments/{assignment_id}"
    try:
        return transport.request("DELETE", path, lambda _: None)
    except Failure as failure:
        return failure


def _batch_route(path: str, opening: str, judge: Callable[[Any], Failure | None]) -> Route:
    """`opening` is the body's, up to its list of items."""

    def send(transport: Transport, items: list[bytes]) -> list[Failure | None]:
        def read(reply: Any) -> list[Failure | None]:
            return [
                refusal(result) if "code" in result else judge(result)
                for _, result in zip(items, reply["results"], strict=True)
            ]

        body = b"%s[%s]}" % (opening.encode(), b",".join(items))
        return transport.request("POST", path, read, body)

    return Route(send)


def _judge_receipt(receipt: wire.Receipt) -> Failure | None:
    if receipt["ignored"]:
        return Failure("ignored", "a value did not count; the experiment's `ignored` says why")
    return None


def _judge_event(result: wire.EventResult) -> Failure | None:
    """If one experiment may yet take it, it goes again to all: the others know its `event_id`."""
    if problems := result["refused"].values():
        return refusal(max(problems, key=lambda problem: problem["status"]))
    for experiment_id, reason in result["ignored"].items():
        if reason in LOSSES:
            return Failure(reason, f"the experiment {experiment_id!r} ignored it")
    return None
