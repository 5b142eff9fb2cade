"""The dashboard's status page."""

from importlib.metadata import version

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import func, select

from app.jobs.schemas import KindBacklog
from app.jobs.service import backlog_by_kind
from app.kit.schemas import Output, Timestamp
from app.operations.presence import live_processes
from app.runtime.access import OperatorDep
from app.runtime.dependencies import ReadSessionDep, RuntimeDep

router = APIRouter(tags=["Operations"])


class ProcessRead(Output):
    command: str
    host: str
    pid: int
    version: str
    workers: int
    created_at: Timestamp


class Installation(Output):
    postgres_version: str
    embedded: bool
    behind_pooler: bool
    database_bytes: int
    processes: list[ProcessRead]
    backlog: list[KindBacklog]


class Status(Output):
    version: str
    language_model: str | None
    embedder: str | None
    installation: Installation | None = Field(description="For admins only.")


@router.get("/dashboard/status")
async def get_status(operator: OperatorDep, session: ReadSessionDep, runtime: RuntimeDep) -> Status:
    installation = None
    if operator.is_admin:
        size = func.pg_database_size(func.current_database())
        installation = Installation(
            postgres_version=await session.scalar(select(func.current_setting("server_version"))),
            embedded=runtime.settings.database_url is None,
            behind_pooler=runtime.db.behind_pooler,
            database_bytes=await session.scalar(select(size)),
            processes=await live_processes(session),
            backlog=await backlog_by_kind(session, None),
        )
    language_model, embedder = runtime.providers.language_model, runtime.providers.embedder
    return Status(
        version=version("memshelf"),
        language_model=language_model and language_model.model,
        embedder=embedder and embedder.model,
        installation=installation,
    )
