"""A proxy on loopback, under a path prefix, which misbehaves as a test tells it to."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREFIX = "/pfws"


@dataclass
class Request:
    method: str
    path: str
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)


class Exchange(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle(self):
        with suppress(ConnectionError):  # each test ends by killing its clients
            super().handle()

    def do_GET(self):
        proxy, body = self.server.proxy, self.rfile.read(int(self.headers["Content-Length"] or 0))
        assert self.path.startswith(PREFIX)
        self.seen = Request(self.command, self.path.removeprefix(PREFIX), body, time.monotonic())
        proxy.requests.append(self.seen)
        if self.seen.path == "/healthz":  # a client asks it for the time
            relay(self)
        else:
            (proxy.steps.pop(0) if proxy.steps else proxy.otherwise)(self)

    do_POST = do_DELETE = do_GET

    def forward(self):
        headers = {name: self.headers[name] for name in ("Content-Type", "X-API-Key")}
        reply = self.server.proxy.upstream.request(
            self.seen.method,
            self.seen.path,
            content=self.seen.body,
            headers={name: value.encode("latin-1") for name, value in headers.items() if value},
        )
        return reply.status_code, reply.content

    def head(self, status, length, **headers):
        if self.server.proxy.sends_date:
            self.send_response(status)
        else:
            self.send_response_only(status)
        for name, value in {"Content-Length": length, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def reply(self, status, body, **headers):
        self.head(status, len(body), **headers)
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def relay(exchange):
    exchange.reply(*exchange.forward())


def lose_reply(exchange):
    exchange.forward()
    exchange.close_connection = True


def store_and_doubt(exchange):
    exchange.forward()
    answer(503, problem(503, "outcome_unknown"))(exchange)


def hold_reply(exchange):
    reply = exchange.forward()
    exchange.server.proxy.held.append(reply)
    exchange.server.proxy.released.wait()
    exchange.reply(*reply)


def trickle_reply(exchange):
    """Fast enough that no time-out on a single read would end it."""
    status, body = exchange.forward()
    exchange.head(status, len(body))
    for byte in body:
        exchange.wfile.write(bytes([byte]))
        exchange.server.proxy.released.wait(0.1)


def answer(status, content="<h1>A proxy's page</h1>", **headers):
    body = content if isinstance(content, str) else json.dumps(content)
    return lambda exchange: exchange.reply(status, body.encode(), **headers)


def problem(status, code):
    return {"status": status, "code": code, "title": code, "detail": code}


class Listener(ThreadingHTTPServer):
    request_queue_size = 256  # a client may open 128 connections at once


class Proxy:
    """Each request takes the first of `steps`, or `otherwise` once there are none."""

    def __init__(self, server):
        self.steps, self.otherwise, self.requests = [], relay, []
        self.held, self.released, self.sends_date = [], threading.Event(), True
        self.upstream = server.client()
        self._server = Listener(("127.0.0.1", 0), Exchange)
        self._server.proxy = self
        self.url = f"http://127.0.0.1:{self._server.server_port}{PREFIX}/"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()
        self.upstream.close()

    def count(self, method):
        return sum(request.method == method for request in self.requests)
