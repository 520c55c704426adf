"""Posts each item of the activity log to the operator's address, at least once.

It runs beside the requests, and holds no lock or connection while it waits for the receiver.
"""

import asyncio
import base64
import hmac
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from time import monotonic, time

import httpx2

from service.storage import activity
from service.storage.activity import Logged
from service.storage.database import Database
from service.telemetry import metrics

POLL_SECONDS = 0.5
REPLY_SECONDS = 10
CLAIM_SECONDS = 15  # then a replica that was killed midway is replaced
LONGEST_BACKOFF = 600
LONGEST_RETRY_AFTER = 3_600
UNAVAILABLE = (None, 429, 502, 503, 504)  # these are about the receiver; others, about one item
UNCLAIMED_SECONDS = 86_400  # a webhook that is set up later does not get older items
log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Failure:
    cause: str  # it leaves out the address, which is often a secret
    status: int | None = None
    retry_after: float = 0


class Webhook:
    """`render` gives an item's body."""

    def __init__(
        self, database: Database, url: str, secret: bytes, render: Callable[[Logged], bytes]
    ) -> None:
        self._database, self._url, self._secret, self._render = database, url, secret, render
        self._client = httpx2.AsyncClient(timeout=None)
        self._paused_until = -math.inf  # by the monotonic clock

    async def deliver_due(self) -> None:
        database = self._database
        while monotonic() >= self._paused_until and await database.read(activity.has_due_delivery):
            if (item := await database.write(activity.claim_delivery, CLAIM_SECONDS)) is None:
                return
            failure = await self._post(item)
            metrics.DELIVERIES.labels("delivered" if failure is None else "failed").inc()
            retry_in = None if failure is None else self._back_off(item, failure)
            await database.write(activity.settle_delivery, item.id, retry_in)
            if failure is not None and failure.status in UNAVAILABLE:
                return  # it gets one try a poll, however many items wait

    async def close(self) -> None:
        await self._client.aclose()

    async def _post(self, item: Logged) -> _Failure | None:
        body = self._render(item)
        headers = {"Content-Type": "application/json", **signed(self._secret, item.id, body)}
        try:
            async with (
                asyncio.timeout(REPLY_SECONDS),
                self._client.stream("POST", self._url, content=body, headers=headers) as reply,
            ):
                if reply.is_success:
                    return None
                retry_after = _retry_after(reply.headers.get("Retry-After", ""))
                return _Failure(f"answered {reply.status_code}", reply.status_code, retry_after)
        except (httpx2.HTTPError, TimeoutError) as error:
            return _Failure(f"did not answer ({type(error).__name__})")

    def _back_off(self, item: Logged, failure: _Failure) -> float:
        """The seconds until this item's next try. The receiver may ask for a rest from them all."""
        if failure.status == HTTPStatus.GONE:
            self._paused_until = math.inf
            log.error("the webhook answered 410 Gone; check PFWS_WEBHOOK_URL, and restart pfws")
            return 0
        if failure.status in UNAVAILABLE:
            self._paused_until = monotonic() + failure.retry_after
        retry_in = max(min(1 << min(item.attempts, 20), LONGEST_BACKOFF), failure.retry_after)
        log.warning("the webhook %s; trying %s again in %.0f s", failure.cause, item.id, retry_in)
        return retry_in


def _retry_after(header: str) -> float:
    """It holds seconds or a date."""
    if header.isdecimal():
        return min(float(header), LONGEST_RETRY_AFTER)
    try:
        date = parsedate_to_datetime(header)
        seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time()
    except (ValueError, OverflowError):
        return 0
    return min(max(seconds, 0), LONGEST_RETRY_AFTER)


def signed(secret: bytes, message_id: str, body: bytes) -> dict[str, str]:
    """The headers of Standard Webhooks."""
    timestamp = str(int(time()))
    signature = hmac.digest(secret, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
