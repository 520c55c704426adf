"""The reader of the log stalls, and the service carries on."""

import fcntl
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from service.telemetry.outlet import ATOMIC_WRITE, MOST_WAITING
from tests.harness.experiment import ok
from tests.harness.server import Server, environment, eventually
from tests.harness.traffic import undecidable
from tests.harness.wire import connect

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's pipes")

PROGRAM = """
import logging, sys, threading, warnings
from service.telemetry import logs

logs.configure("info")
for _ in range(20):
    logging.error("long", exc_info=ValueError(sys.argv[1] * 9_000))
warnings.warn("a warning")
threading.Thread(target=lambda: 1 / 0).start()
type("Doomed", (), {"__del__": lambda _: [][0]})()
raise KeyError
"""


@pytest.fixture
def pipe():
    """The two ends of a pipe that is full of empty lines."""
    reading, writing = os.pipe()
    os.write(writing, b"\n" * fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, ATOMIC_WRITE))
    with open(reading, "rb") as reader, open(writing, "wb") as writer:
        yield reader, writer


def logging_to(writer, folder, *flags):
    return Server(f"sqlite:///{folder}/pfws.db", *flags, popen={"stderr": writer})


def entries_in(reader):
    return [json.loads(line) for line in reader if line != b"\n"]


def start_program(letter, stderr):
    command = [sys.executable, "-c", PROGRAM, letter]
    return subprocess.Popen(command, stderr=stderr, env=environment())


@pytest.mark.parametrize("workers", ["1", "2"])
def test_requests_and_sigterm_do_not_wait_for_it(tmp_path, pipe, workers):
    _, writer = pipe
    with logging_to(writer, tmp_path, "--workers", workers) as server:
        with connect(server) as wire:
            wire.send(b"not HTTP\r\n\r\n")  # uvicorn logs this itself
            assert wire.reply()[0] == 400
        experiment = undecidable(server)
        assert all(experiment.next()["assignment_id"] for _ in range(30))
        assert os.get_blocking(writer.fileno())
        server.process.terminate()
        assert server.process.wait(30) == 0


def test_each_line_is_written_or_counted_as_dropped(tmp_path, pipe):
    (reader, writer), batches = pipe, MOST_WAITING // 100 + 5
    with ThreadPoolExecutor() as threads:
        with writer, logging_to(writer, tmp_path) as server:
            with connect(server) as wire:
                for _ in range(batches):
                    wire.send(b"GET /no HTTP/1.1\r\n\r\n" * 100)
                    assert {wire.reply()[0] for _ in range(100)} == {404}
            assert server.total("pfws_log_lines_dropped_total") > 0
            reading = threads.submit(entries_in, reader)
            dropped = [0]

            def has_settled():
                dropped.append(server.total("pfws_log_lines_dropped_total"))
                return dropped[-1] == dropped[-2]

            eventually(has_settled)
            ok(server.http.get("/experiments"))
        entries = reading.result()
    assert sum(entry["dropped"] for entry in entries if entry["level"] == "warning") == dropped[-1]
    requests = [entry for entry in entries if entry["message"] == "request"]
    assert len(requests) + dropped[-1] == 100 * batches + len(dropped) + 1
    assert requests[-1]["route"] == "/experiments"


def test_no_other_way_to_standard_error_waits_for_it(pipe):
    assert start_program("a", pipe[1]).wait(30) == 1


def test_long_errors_of_several_processes_arrive_whole_and_unmixed(pipe):
    reader, writer = pipe
    with writer:
        processes = [start_program(letter, writer) for letter in "€\1"]
    entries = entries_in(reader)
    assert [process.wait() for process in processes] == [1, 1]
    text = "".join(entry["message"] + entry.get("error", "") for entry in entries)
    assert text.count("€") == text.count("\1") == 20 * 9_000
    assert all(
        cause in text for cause in ("a warning", "ZeroDivisionError", "IndexError", "KeyError")
    )
