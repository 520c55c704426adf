"""Replies that a healthy pfws would not give."""

import os
import socket
import threading
from pathlib import Path

import pytest

CUT_OFF = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/csv\r\nTransfer-Encoding: chunked\r\n\r\n"
    b"9\r\nevent_id,\r\n"
)


@pytest.fixture
def answering():
    """A function that gives the URL of a server with one canned reply."""
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def answer(reply):
            connection, _ = listener.accept()
            with connection:
                connection.recv(65536)
                connection.sendall(reply)

        def start(reply):
            threading.Thread(target=answer, args=(reply,), daemon=True).start()
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

        yield start


def test_a_broken_export_leaves_the_old_file(pfws, answering):
    Path("out.csv").write_text("old")
    assert "incomplete" in pfws(f"export x out.csv --url {answering(CUT_OFF)}").error
    assert os.listdir() == ["out.csv"]
    assert Path("out.csv").read_text() == "old"


def test_a_broken_export_to_standard_output_fails(pfws, answering):
    assert "incomplete" in pfws(f"export x --url {answering(CUT_OFF)}").error


@pytest.mark.parametrize("command", ["status", "status x", "export x out.csv"])
@pytest.mark.parametrize("status", [b"200 OK", b"502 Bad Gateway"])
def test_another_kind_of_server_is_noticed(pfws, answering, command, status):
    url = answering(b"HTTP/1.1 " + status + b"\r\nContent-Length: 6\r\n\r\n<html>")
    assert "not as pfws does" in pfws(f"{command} --url {url}").error
    assert os.listdir() == []
