"""HTTP byte by byte, for what a client library would not send, or would hide."""

import json
import socket
from contextlib import contextmanager
from http.client import parse_headers


class Wire:
    def __init__(self, connection, replies):
        self.send = connection.sendall
        self._replies = replies

    def reply(self, has_body=True):
        """The next reply's status and body."""
        status = int(self._replies.readline().split()[1])
        length = int(parse_headers(self._replies).get("content-length", 0))
        return status, self._replies.read(length if has_body else 0)


@contextmanager
def connect(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with connection.makefile("rb") as replies:
            yield Wire(connection, replies)


def post(path, content, *headers):
    """The head and the body of a request with JSON."""
    body = json.dumps(content).encode()
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", "Content-Type: application/json"]
    return "\r\n".join([*lines, f"Content-Length: {len(body)}", *headers, "", ""]).encode(), body
