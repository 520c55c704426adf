"""The activity log's echo in logs and metrics."""

from collections.abc import Iterable

from service.experiments.model.activity import Activity
from service.telemetry import logs, metrics


def announce(experiment_id: str, committed: Iterable[Activity]) -> None:
    for one in committed:
        metrics.ACTIVITY.labels(one.type).inc()
        fields = {"experiment": experiment_id, "type": one.type, "by": one.by.kind}
        logs.log_event("activity", {**fields, "key": one.by.key_id})
