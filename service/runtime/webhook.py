"""Posts each item of the activity log to the operator's address, at least once.

It runs beside the requests, and holds no lock or connection while it waits for the receiver.
"""

import asyncio
import base64
import hmac
import logging
import time
from collections.abc import Callable

import httpx2

from service.storage import activity
from service.storage.activity import Logged
from service.storage.database import Database
from service.telemetry import metrics

POLL_SECONDS = 0.5
REPLY_SECONDS = 10
CLAIM_SECONDS = 15  # then a replica that was killed midway is replaced
LONGEST_BACKOFF = 600
UNCLAIMED_SECONDS = 86_400  # a webhook that is set up later does not get older items
log = logging.getLogger(__name__)


class Webhook:
    """`render` gives an item's body."""

    def __init__(
        self, database: Database, url: str, secret: bytes, render: Callable[[Logged], bytes]
    ) -> None:
        self._database, self._url, self._secret, self._render = database, url, secret, render
        self._client = httpx2.AsyncClient(timeout=None)

    async def deliver_due(self) -> None:
        database = self._database
        while await database.read(activity.has_due_delivery):
            if (item := await database.write(activity.claim_delivery, CLAIM_SECONDS)) is None:
                return
            failure = await self._post(item)
            retry_in = (
                None if failure is None else min(2 ** min(item.attempts, 20), LONGEST_BACKOFF)
            )
            metrics.DELIVERIES.labels("delivered" if failure is None else "failed").inc()
            await database.write(activity.settle_delivery, item.id, retry_in)
            if failure is not None:
                log.warning("the webhook %s; trying %s again in %s s", failure, item.id, retry_in)
                return  # a receiver that is down gets one try a poll, however many items wait

    async def close(self) -> None:
        await self._client.aclose()

    async def _post(self, item: Logged) -> str | None:
        """What went wrong, if anything. It leaves out the address, which is often a secret."""
        body = self._render(item)
        headers = {"Content-Type": "application/json", **signed(self._secret, item.id, body)}
        try:
            async with (
                asyncio.timeout(REPLY_SECONDS),
                self._client.stream("POST", self._url, content=body, headers=headers) as reply,
            ):
                return None if reply.is_success else f"answered {reply.status_code}"
        except (httpx2.HTTPError, TimeoutError) as error:
            return f"did not answer ({type(error).__name__})"


def signed(secret: bytes, message_id: str, body: bytes) -> dict[str, str]:
    """The headers of Standard Webhooks."""
    timestamp = str(int(time.time()))
    signature = hmac.digest(secret, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
