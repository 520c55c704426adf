"""The two routes that take batches, and what their results mean for each item."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pfws_client import wire
from pfws_client.transport import Failure, Transport, refusal

# An event is also ignored in the normal course of things, as when it happens after its window.
LOSSES = ("late", "other_team")


@dataclass(frozen=True, slots=True)
class Route:
    path: str
    opening: str  # of the body, up to its list of items
    judge: Callable[[Any], Failure | None]

    def send(self, transport: Transport, items: list[bytes]) -> list[Failure | None]:
        """An outcome for each item: None if it is stored."""

        def read(reply: Any) -> list[Failure | None]:
            return [
                refusal(result) if "code" in result else self.judge(result)
                for _, result in zip(items, reply["results"], strict=True)
            ]

        body = b"%s[%s]}" % (self.opening.encode(), b",".join(items))
        return transport.request("POST", self.path, read, body)


def feedback_route() -> Route:
    return Route("/feedback/batch", '{"items":', _judge_receipt)


def events_route(teams: Sequence[str]) -> Route:
    return Route("/events", f'{{"teams":{json.dumps(list(teams))},"events":', _judge_event)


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
