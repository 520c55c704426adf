"""A webhook's receiver on loopback, which checks signatures with the Standard Webhooks library."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

KEY = b"a secret of more than 24 bytes"
SECRET = "whsec_" + base64.b64encode(KEY).decode()


class Receiver:
    """It answers `status`, once `may_answer` is set. `accepted` has the items that got a 2xx.

    `statuses` has other answers, by experiment. `headers` go with every answer.
    """

    def __init__(self):
        self.status, self.may_answer = 204, threading.Event()
        self.may_answer.set()
        self.statuses, self.headers = {}, {}
        self.seen, self.accepted = [], []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                item = Webhook(SECRET).verify(body, dict(self.headers))
                assert item["id"] == self.headers["webhook-id"]
                receiver.seen.append(item)
                receiver.may_answer.wait()
                status = receiver.statuses.get(item["experiment_id"], receiver.status)
                if status < 300:
                    receiver.accepted.append(item)
                self.send_response(status)
                for name, value in receiver.headers.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.settings = {
            "PFWS_WEBHOOK_URL": f"http://127.0.0.1:{self._server.server_port}/hook/t0ken",
            "PFWS_WEBHOOK_SECRET": SECRET,
            "NO_PROXY": "127.0.0.1",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.may_answer.set()
        self._server.shutdown()
        self._server.server_close()

    def types(self):
        """Of the accepted items, each once."""
        return list({item["id"]: item["type"] for item in self.accepted}.values())
