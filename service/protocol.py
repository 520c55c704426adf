"""Uvicorn's HTTP/1.1, made to decline upgrades and to report its shutdown."""

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class Protocol(HttpToolsProtocol):
    """Java's client offers HTTP/2 with each request.

    At an offer the parser stops after the head, and uvicorn would lose the body. So the request
    is parsed again, without the offer.
    """

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        try:
            while (head_end := self._parse(data)) is not None:
                data = self._head_without_offer() + data[head_end:]
                # The old one takes nothing more after `Connection: close`.
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
        except httptools.HttpParserError:
            self.logger.warning("a request is not valid HTTP/1.1")
            self.send_400_response("Invalid HTTP request received.")

    def shutdown(self) -> None:
        """The port is closed. A request that keeps the process alive must not hide the outage."""
        self.app_state["runtime"].heartbeat.stop()
        super().shutdown()

    def _parse(self, data: bytes) -> int | None:
        """Returns where it stopped, if it met an offer."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as offer:
            if b"upgrade" not in dict(self.headers):  # a CONNECT, which would stop it again
                raise httptools.HttpParserError from offer
            return int(offer.args[0])
        return None

    def _should_upgrade(self) -> bool:
        """This keeps uvicorn from starting the request at its first parse."""
        return True

    def _head_without_offer(self) -> bytes:
        version = self.parser.get_http_version().encode()
        lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
        lines += (b"%s: %s" % header for header in self.headers if header[0] != b"upgrade")
        return b"\r\n".join([*lines, b"", b""])
