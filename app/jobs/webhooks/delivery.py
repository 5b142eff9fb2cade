"""Sends one event, signed as the Standard Webhooks specification says."""

import asyncio
import json
import ssl
from functools import cache

import httpx2
import standardwebhooks
from sqlalchemy import delete, func, update

from app.database.models import Job, Webhook
from app.database.models.base import Json
from app.jobs.run import Run
from app.jobs.webhooks.addresses import checked_addresses
from app.kit import clock
from app.providers.protocols import ProviderError
from app.runtime import Runtime

SECRET_PREFIX = "whsec_"

_SECONDS = 10
_CONNECT_SECONDS = 4


async def deliver(run: Run) -> None:
    payload = run.job.payload or {}
    async with run.runtime.db.read() as session:
        webhook = await session.get(Webhook, payload["webhookId"])
    own = (Job.dataset_id == run.dataset.id) & (Job.id == run.job.id)
    if webhook is None:  # it was deleted while this event was being queued
        async with run.write() as session:
            await session.execute(delete(Job).where(own))
        return
    await send(run.runtime, webhook, str(run.job.id), payload["body"])
    async with run.write(finish=True) as session:
        # Completing a job clears its payload, but the list of jobs still names the event.
        sent = payload | {"body": {"type": payload["body"]["type"]}}
        await session.execute(update(Job).where(own).values(payload=sent))


async def send(runtime: Runtime, webhook: Webhook, event_id: str, body: Json) -> None:
    """Raises unless the receiver answers with a 2xx. Either way the webhook shows how it went."""
    content = json.dumps(body).encode()
    failure = None
    try:
        url = httpx2.URL(webhook.url)
        addresses = await checked_addresses(url, runtime.settings.webhook_networks)
        await _post(url, addresses, _headers(webhook.secret, event_id, content), content)
    except ProviderError as error:
        failure = error
    async with runtime.db.write() as session:
        outcome = {"last_attempt_at": func.now(), "last_error": failure and str(failure)}
        await session.execute(update(Webhook).filter_by(id=webhook.id).values(outcome))
    if failure:
        raise failure


def _headers(secret: str, event_id: str, content: bytes) -> dict[str, str]:
    now = clock.now()
    return {
        "content-type": "application/json",
        "user-agent": "Memshelf",
        "webhook-id": event_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": standardwebhooks.Webhook(secret).sign(event_id, now, content),
    }


@cache
def _trusted() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


async def _post(
    url: httpx2.URL, addresses: list[str], headers: dict[str, str], content: bytes
) -> None:
    """No redirect is followed, no proxy is used, and the reply's body is not read."""
    timeout = httpx2.Timeout(_SECONDS, connect=_CONNECT_SECONDS)
    try:
        async with (
            asyncio.timeout(_SECONDS),
            httpx2.AsyncClient(verify=_trusted(), trust_env=False, timeout=timeout) as client,
        ):
            for address in addresses:
                request = client.build_request(
                    "POST",
                    url.copy_with(host=address),
                    content=content,
                    headers=headers | {"host": url.netloc.decode()},
                    extensions={"sni_hostname": url.raw_host.decode()},
                )
                try:
                    reply = await client.send(request, stream=True)
                except (httpx2.ConnectError, httpx2.ConnectTimeout):
                    if address == addresses[-1]:
                        raise
                else:
                    await reply.aclose()
                    break
    except (httpx2.HTTPError, OSError) as error:
        raise ProviderError("receiver_unreachable", type(error).__name__) from None
    if not reply.is_success:
        raise ProviderError("receiver_refused", f"it answered {reply.status_code}")
