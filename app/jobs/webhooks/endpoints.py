from typing import Annotated

import httpx2
from fastapi import APIRouter, Path

from app.jobs.webhooks import schemas, service
from app.kit.schemas import Id
from app.runtime.access import AuditDetails, ManagedProject
from app.runtime.dependencies import ReadSessionDep, RuntimeDep, WriteSessionDep

router = APIRouter(prefix="/dashboard/projects/{projectId}/webhooks", tags=["Webhooks"])

WebhookId = Annotated[Id, Path(alias="webhookId")]


@router.get("")
async def list_webhooks(project_id: ManagedProject, session: ReadSessionDep) -> schemas.WebhookList:
    return schemas.WebhookList(webhooks=await service.list_webhooks(session, project_id))


@router.post("", status_code=201)
async def create_webhook(
    project_id: ManagedProject,
    body: schemas.WebhookCreate,
    session: WriteSessionDep,
    runtime: RuntimeDep,
    audit: AuditDetails,
) -> schemas.WebhookCreated:
    webhook = await service.create_webhook(session, runtime, project_id, body)
    audit.update(webhookId=webhook.id, host=httpx2.URL(body.url).host)
    return schemas.WebhookCreated(secret=webhook.secret, webhook=webhook)


@router.delete("/{webhookId}", status_code=204)
async def delete_webhook(
    project_id: ManagedProject, webhook_id: WebhookId, session: WriteSessionDep, audit: AuditDetails
) -> None:
    """Events that have not been sent to it yet are dropped, and its deliveries leave the jobs."""
    webhook = await service.delete_webhook(session, project_id, webhook_id)
    audit["host"] = httpx2.URL(webhook.url).host


@router.post("/{webhookId}/ping")
async def ping_webhook(
    project_id: ManagedProject, webhook_id: WebhookId, runtime: RuntimeDep
) -> schemas.WebhookRead:
    """Sends a `ping` event now, once. `lastError` says how it went."""
    return schemas.WebhookRead.model_validate(await service.ping(runtime, project_id, webhook_id))
