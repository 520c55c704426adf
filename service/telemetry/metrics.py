"""Prometheus metrics. No label holds an id or other text of the caller's."""

from collections.abc import Iterable, Mapping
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
WINDOWS_VOIDED = Counter("pfws_windows_voided", "Windows lost to a pause or an outage.")


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    requests, durations = _series(method, route, status)
    requests.inc()
    durations.observe(seconds)


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _DURATIONS.labels(method, route)


class _Experiments(Collector):
    def __init__(self, by_status: Mapping[str, int]) -> None:
        self._by_status = by_status

    def collect(self) -> Iterable[Metric]:
        gauge = GaugeMetricFamily("pfws_experiments", "Experiments stored.", labels=["status"])
        for status, count in self._by_status.items():
            gauge.add_metric([status], count)
        return [gauge]


def exposition(experiments_by_status: Mapping[str, int]) -> bytes:
    collectors = [*workers.collectors(), _Experiments(experiments_by_status)]
    return b"".join(map(generate_latest, collectors))
