import secrets
from base64 import b64encode
from collections.abc import Sequence
from uuid import UUID, uuid4

import httpx2
from sqlalchemy import delete, select

from app.database.models import Job, Webhook
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import is_in, total_of
from app.jobs.kinds import JobKind
from app.jobs.webhooks.addresses import checked_addresses
from app.jobs.webhooks.delivery import SECRET_PREFIX, send
from app.jobs.webhooks.schemas import WebhookCreate
from app.kit import clock
from app.kit.errors import BadRequest, InvalidField, NotFound
from app.providers.protocols import ProviderError
from app.runtime import Runtime
from app.tenancy.projects.service import get_project

_MAX_PER_PROJECT = 20


async def list_webhooks(session: ReadSession, project_id: UUID) -> Sequence[Webhook]:
    await get_project(session, project_id)
    own = select(Webhook).filter_by(project_id=project_id).order_by(Webhook.created_at)
    return (await session.scalars(own)).all()


async def get_webhook(session: ReadSession, project_id: UUID, webhook_id: UUID) -> Webhook:
    found = await session.scalar(select(Webhook).filter_by(project_id=project_id, id=webhook_id))
    if found is None:
        raise NotFound("Webhook")
    return found


async def create_webhook(
    session: WriteSession, runtime: Runtime, project_id: UUID, body: WebhookCreate
) -> Webhook:
    try:
        await checked_addresses(httpx2.URL(body.url), runtime.settings.webhook_networks)
    except ProviderError as error:
        raise InvalidField("url", str(error).partition(": ")[2]) from None
    await get_project(session, project_id, lock="change")
    own = select(Webhook.id).filter_by(project_id=project_id)
    if await total_of(session, own) >= _MAX_PER_PROJECT:
        raise BadRequest(f"A project can have {_MAX_PER_PROJECT} webhooks at most")
    secret = SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()
    events = sorted(set(body.events))
    webhook = Webhook(project_id=project_id, url=body.url, events=events, secret=secret)
    session.add(webhook)
    await session.flush()
    return webhook


async def delete_webhook(session: WriteSession, project_id: UUID, webhook_id: UUID) -> Webhook:
    """Its deliveries go with it, sent or not."""
    webhook = await get_webhook(session, project_id, webhook_id)
    deliveries = [
        Job.project_id == project_id,
        Job.kind == JobKind.DELIVER,
        Job.payload["webhookId"].as_string() == str(webhook_id),
    ]
    dataset_ids = await session.scalars(select(Job.dataset_id).where(*deliveries).distinct())
    await session.execute(
        delete(Job).where(is_in(Job.dataset_id, dataset_ids), *deliveries),
        execution_options={"synchronize_session": False},
    )
    await session.delete(webhook)
    return webhook


async def ping(runtime: Runtime, project_id: UUID, webhook_id: UUID) -> Webhook:
    async with runtime.db.read() as session:
        webhook = await get_webhook(session, project_id, webhook_id)
    now = clock.now()
    body = {"type": "ping", "timestamp": clock.iso(now), "data": {"projectId": str(project_id)}}
    webhook.last_attempt_at, webhook.last_error = now, None
    try:
        await send(runtime, webhook, str(uuid4()), body)
    except ProviderError as error:
        webhook.last_error = str(error)
    return webhook
