"""Telling a body of the wrong kind, which gets 415, from a malformed one.

Clients label good bodies wrongly, so labels are read only after parsing has failed.
"""

import re
from collections.abc import Mapping

from fastapi import Request

from service.api import problems
from service.errors import Unsupported

_OTHER_CHARSET = re.compile(rb'charset="?+(?!utf-?8)')
# For each type that is sent in place of CSV, a part of its name, and how such a body starts.
_NOT_CSV: dict[bytes, tuple[bytes, ...]] = {
    b"multipart/": (b"--",),
    b"json": (b"{", b"["),
    b"spreadsheet": (b"PK",),
    b"ms-excel": (b"\xd0\xcf",),
    b"zip": (b"PK", b"\x1f\x8b"),
    b"xml": (b"<",),
}


async def blame_labels(request: Request, error: Exception) -> None:
    """Raises `Unsupported` if the body's coding, charset or type is the cause of `error`."""
    refusal = problems.as_refusal(error)
    if refusal is None or refusal.code not in ("invalid_json", "invalid_csv"):
        return
    headers: Mapping[bytes, bytes] = request.scope["pfws.headers"]
    body, media_type = await request.body(), headers.get(b"content-type", b"").lower()
    if not _is_text(body):
        if headers.get(b"content-encoding", b"").lower() not in (b"", b"identity"):
            raise Unsupported("unsupported_encoding", "send the body without Content-Encoding")
        if _OTHER_CHARSET.search(media_type):
            raise Unsupported("unsupported_media_type", "send the body in the charset UTF-8")
    if refusal.code == "invalid_csv" and any(
        name in media_type and body.startswith(starts) for name, starts in _NOT_CSV.items()
    ):
        raise Unsupported(
            "unsupported_media_type",
            "send a CSV file as the whole body, as curl --data-binary does",
        )


def _is_text(body: bytes) -> bool:
    try:
        return "\0" not in body.decode()
    except UnicodeDecodeError:
        return False
