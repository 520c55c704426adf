"""HTTP/1.1 that declines offers of another protocol, as Java's client makes with each request."""

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class DecliningUpgrades(HttpToolsProtocol):
    """At an offer the parser stops after the head, and uvicorn would lose the body.

    So the request is parsed again, without the offer.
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
