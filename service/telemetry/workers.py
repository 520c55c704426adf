"""With several workers, each keeps its metrics in a shared folder, and any reports the sum."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from prometheus_client import PLATFORM_COLLECTOR, REGISTRY, ProcessCollector
from prometheus_client.core import Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
STARTED = "process_start_time_seconds"


def enrol() -> None:
    """Have this process counted in the `process_*` metrics, for as long as it lives."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        Path(folder, f"{os.getpid()}.worker").touch()


def collectors() -> list[Collector]:
    if folder := os.environ.get(FOLDER_VARIABLE):
        counts = MultiProcessCollector(None)  # type: ignore[no-untyped-call]
        return [counts, _Processes(Path(folder)), PLATFORM_COLLECTOR]
    return [REGISTRY]


class _Processes(Collector):
    """The library leaves these out of the shared folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def collect(self) -> Iterable[Metric]:
        by_name: defaultdict[str, list[Metric]] = defaultdict(list)
        for mark in self._folder.glob("*.worker"):
            if not Path("/proc", mark.stem).exists():
                mark.unlink(missing_ok=True)  # before another process gets the same id
            for metric in _metrics_of(mark.stem):
                by_name[metric.name].append(metric)
        for name, (first, *others) in by_name.items():
            values = [metric.samples[0].value for metric in (first, *others)]
            whole = min(values) if name == STARTED else sum(values)
            first.samples = [first.samples[0]._replace(value=whole)]
            yield first


def _metrics_of(pid: str) -> Iterable[Metric]:
    return ProcessCollector(pid=lambda: pid, registry=None).collect()
