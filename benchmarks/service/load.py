"""Requests from wrk, which is written in C so that it is not itself the limit."""

import resource
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

CLIENTS = 32


@dataclass(frozen=True)
class Load:
    requests: int
    rate: float
    median_ms: float
    p99_ms: float
    generator_cpu: float  # as a share of one core

    @classmethod
    def middle(cls, loads):
        return cls(*map(median, zip(*(vars(load).values() for load in loads), strict=True)))


def replay(url, key, lines, seconds, clients=CLIENTS):
    """Send `lines` in order, and from the start again if they run out."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("\n".join(lines) + "\n")
        file.flush()
        command = ["wrk", "-t1", f"-c{clients}", f"-d{seconds}s", "--timeout", "30s"]
        command += ["-H", f"Authorization: Bearer {key}"]
        command += ["-s", Path(__file__).with_name("replay.lua"), url, "--", file.name]
        before = _cpu_of_children()
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    requests, micros, middle, p99, errors = map(float, output.splitlines()[-1].split())
    assert errors == 0, output
    cpu = (_cpu_of_children() - before) / seconds
    return Load(int(requests), requests / micros * 1e6, middle / 1e3, p99 / 1e3, cpu)


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
