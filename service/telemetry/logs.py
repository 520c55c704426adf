"""Logs as one JSON object a line, on standard error. Logging never waits."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime

from pydantic_core import to_json

from service.telemetry.outlet import ATOMIC_WRITE, Outlet

Fields = Mapping[str, str | float | None]
LONGEST_MESSAGE = 500  # characters, which fit a line however they are escaped
_requests = logging.getLogger("pfws.requests")
log = logging.getLogger(__name__)


def configure(level: str, on_drop: Callable[[int], None] = lambda _: None) -> None:
    """`on_drop` gets the number of lines, whenever some cannot be written."""
    _outlet.on_drop = on_drop
    _outlet.open()
    logging.basicConfig(
        level=level.upper(), format="%(message)s", handlers=[_Handler()], force=True
    )
    for chatty in ("alembic", "httpx2", "httpcore2", "uvicorn"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    # Python would write these to standard error itself, and wait.
    logging.captureWarnings(True)
    threading.excepthook = lambda event: _log_uncaught(event.exc_value)
    sys.unraisablehook = lambda event: _log_uncaught(event.exc_value)
    sys.excepthook = lambda _kind, error, _traceback: _log_uncaught(error)


def log_event(message: str, fields: Fields) -> None:
    """Written directly: a `logging` record would cost a tenth of a whole request."""
    if _requests.isEnabledFor(logging.INFO):
        _outlet.put(_line("info", message, fields))


def flush() -> None:
    """For a process that may end without running its exit handlers."""
    _outlet.flush()


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            text = self.format(record).encode(errors="replace").decode()
        except Exception as error:  # `handleError` would write to standard error
            text = f"a log record of {record.name} is malformed: {type(error).__name__}"
        message = text.partition("\n")[0][:LONGEST_MESSAGE]
        fields = {"request_id": record.request_id} if hasattr(record, "request_id") else {}
        rest = text[len(message) :].removeprefix("\n")
        for line in _lines(record.levelname.lower(), message, fields, rest):
            _outlet.put(line)

    def flush(self) -> None:
        _outlet.flush()


def _lines(level: str, message: str, fields: Fields, error: str) -> Iterator[bytes]:
    """A long traceback goes on over several lines, each short enough to be written at once."""
    line = _line(level, message, {**fields, "error": error} if error else fields)
    if len(line) <= ATOMIC_WRITE:
        yield line
    else:
        for half in (error[: len(error) // 2], error[len(error) // 2 :]):
            yield from _lines(level, message, fields, half)


def _line(level: str, message: str, fields: Fields) -> bytes:
    entry = {"time": datetime.now(UTC), "level": level, "message": message, **fields}
    return to_json(entry) + b"\n"


def _log_uncaught(error: BaseException | None) -> None:
    log.error("an exception was not caught", exc_info=error)


def _notice_of_drops(count: int) -> bytes:
    message = "log lines were dropped, because standard error did not take them"
    return _line("warning", message, {"dropped": count})


_outlet = Outlet(_notice_of_drops)
