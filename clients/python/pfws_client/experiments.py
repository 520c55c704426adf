"""Creating an experiment and reading its result. No page waits for these, so they raise."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pfws_client import wire
from pfws_client.transport import Transport, experiment_path

CREATE_SECONDS = 120  # a large definition takes a while


@dataclass(frozen=True, slots=True)
class Conclusion:
    """The result in the service's words. `action` is the decision, once there is one."""

    kind: str
    text: str
    conditions: tuple[str, ...]
    next_step: str
    later: str | None
    status: str
    action: tuple[str, ...] | None


def create(transport: Transport, definition: Mapping[str, Any]) -> str:
    body = wire.encoded(definition)
    return transport.request("POST", "/experiments", _id_in, body, CREATE_SECONDS)


def conclusion(transport: Transport, experiment_id: str) -> Conclusion:
    return transport.request("GET", experiment_path(experiment_id), _conclusion_in)


def _id_in(view: wire.ExperimentView) -> str:
    return view["id"]


def _conclusion_in(view: wire.ExperimentView) -> Conclusion:
    words, decision = view["conclusion"], view["decision"]
    return Conclusion(
        kind=words["kind"],
        text=words["text"],
        conditions=tuple(words["conditions"]),
        next_step=words["next_step"],
        later=words.get("later"),
        status=view["status"],
        action=None if decision is None else tuple(decision["action"]),
    )
