"""Prometheus metrics. No label holds an id or other text of the caller's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

from prometheus_client import Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from service.telemetry import workers

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

_REQUESTS = Counter("pfws_http_requests", "Requests answered.", ["method", "route", "status"])
_DURATIONS = Histogram(
    "pfws_http_request_duration_seconds", "Time to answer.", ["method", "route"], buckets=SECONDS
)
LOG_LINES_DROPPED = Counter("pfws_log_lines_dropped", "Lines that standard error did not take.")
REQUESTS_PER_COMMIT = Histogram(
    "pfws_requests_per_commit", "Requests that shared a transaction.", buckets=(1, 4, 16, 64, 256)
)
ASSIGNMENTS = Counter("pfws_assignments", "Assignments issued.")
REWARDS = Counter("pfws_rewards", "Rewards counted.")
REWARDS_IGNORED = Counter("pfws_rewards_ignored", "Rewards that did not count.", ["reason"])
EVENTS = Counter("pfws_events", "Events, by what each experiment did with them.", ["outcome"])
ACTIVITY = Counter("pfws_activity", "Items added to the activity log.", ["type"])
DELIVERIES = Counter("pfws_webhook_deliveries", "Attempts to post to the webhook.", ["outcome"])
WINDOWS_VOIDED = Counter("pfws_windows_voided", "Windows lost to a pause or an outage.")


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    requests, durations = _series(method, route, status)
    requests.inc()
    durations.observe(seconds)


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _DURATIONS.labels(method, route)


@dataclass(frozen=True)
class Stored(Collector):
    """What the database holds, which is the same on every replica."""

    by_status: Mapping[str, int]
    with_warnings: int
    switched_off: int
    undelivered: int

    def collect(self) -> Iterable[Metric]:
        statuses = GaugeMetricFamily("pfws_experiments", "Experiments stored.", labels=["status"])
        for status, count in self.by_status.items():
            statuses.add_metric([status], count)
        return [
            statuses,
            GaugeMetricFamily(
                "pfws_experiments_warned", "Running experiments with a warning.", self.with_warnings
            ),
            GaugeMetricFamily(
                "pfws_experiments_switched_off", "Experiments with serve set.", self.switched_off
            ),
            GaugeMetricFamily(
                "pfws_webhook_backlog", "Activity that the webhook has not taken.", self.undelivered
            ),
        ]


def exposition(stored: Stored | None) -> bytes:
    collectors = [*workers.collectors(), *([] if stored is None else [stored])]
    return b"".join(map(generate_latest, collectors))
