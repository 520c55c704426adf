"""Logs as one JSON object a line, on standard error."""

import asyncio
import logging
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from pydantic_core import to_json

ATOMIC_WRITE = 4096  # bytes; up to this, the lines of several workers cannot mix in a pipe
_unwritten = bytearray()
_requests = logging.getLogger("pfws.requests")


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage().encode(errors="replace").decode(),
        }
        if request_id := getattr(record, "request_id", None):
            entry["request_id"] = request_id
        if record.exc_info:
            entry["error"] = self.formatException(record.exc_info).encode(errors="replace").decode()
        return to_json(entry).decode()


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    for chatty in ("alembic", "httpx2", "httpcore2", "uvicorn"):
        logging.getLogger(chatty).setLevel(logging.WARNING)


def log_event(message: str, fields: Mapping[str, str | float | None]) -> None:
    """Written directly: a `logging` record would cost a tenth of a whole request."""
    if _requests.isEnabledFor(logging.INFO):
        line = to_json({"time": datetime.now(UTC), "level": "info", "message": message, **fields})
        if len(_unwritten) + len(line) >= ATOMIC_WRITE:
            _write()
        if not _unwritten:  # the requests of one commit are answered together, and share a write
            asyncio.get_running_loop().call_soon(_write)
        _unwritten.extend(line + b"\n")


def _write() -> None:
    with suppress(OSError):  # a full disk must not fail a request that is already answered
        os.write(sys.stderr.fileno(), _unwritten)
    _unwritten.clear()
