"""What a load balancer and Prometheus ask. A worker serves these too, and nothing else."""

import hmac
from dataclasses import dataclass
from functools import partial
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily

from app.database.engine import is_outage
from app.jobs.service import backlog_age, backlog_by_kind
from app.kit.errors import Unauthorized
from app.kit.metrics import registry
from app.kit.schemas import Output, omitted_when_null
from app.operations.presence import live_processes
from app.runtime import Runtime
from app.runtime.dependencies import RuntimeDep

router = APIRouter(tags=["Health"])

State = Literal["ok", "error"]


class Services(Output):
    postgres: State


class Health(Output):
    status: Literal["ok", "degraded", "error"]
    services: Services
    unreachable_nodes: list[str] | None = omitted_when_null(
        "The Citus nodes that are down, as host:port. Only when the status is `degraded`."
    )


class Probe(Output):
    status: Literal["ok", "draining", "error", "disk_full"]


@dataclass(frozen=True)
class _Readings:
    """A `Gauge` would keep them, and add up those of several processes."""

    gauges: list[GaugeMetricFamily]

    def collect(self) -> list[GaugeMetricFamily]:
        return self.gauges


@router.get("/health", responses={503: {"model": Health}})
async def health(runtime: RuntimeDep, response: Response) -> Health:
    """While a Citus node is down it is `degraded` with a 200, as the other nodes' datasets work."""
    state = await _postgres_state(runtime, response)
    down = [str(node) for node in runtime.db.nodes.down if state == "ok"]
    return Health(
        status="degraded" if down else state,
        services=Services(postgres=state),
        unreachable_nodes=down or None,
    )


async def _postgres_state(runtime: Runtime, response: Response) -> State:
    is_up = await runtime.db.is_up()
    response.status_code = 200 if is_up else 503
    return "ok" if is_up else "error"


@router.get("/health/live")
async def liveness() -> Probe:
    """Answers while the database is down too, since a restart would not mend that."""
    return Probe(status="ok")


@router.get("/health/ready", responses={503: {"model": Probe}})
async def readiness(runtime: RuntimeDep, response: Response) -> Probe:
    """503 while the database cannot be reached or its disk is full, and after SIGTERM."""
    if runtime.draining.is_set() or runtime.db.disk_full:
        response.status_code = 503
        return Probe(status="draining" if runtime.draining.is_set() else "disk_full")
    return Probe(status=await _postgres_state(runtime, response))


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request, runtime: RuntimeDep) -> PlainTextResponse:
    """In Prometheus's format. If MEMSHELF_METRICS_TOKEN is set, it is needed as a bearer token."""
    if token := runtime.settings.metrics_token:
        given = request.headers.get("authorization", "").encode()
        if not hmac.compare_digest(given, f"Bearer {token.get_secret_value()}".encode()):
            raise Unauthorized("Missing or invalid Authorization header")
    text = generate_latest(registry()) + generate_latest(_Readings(await _shared_gauges(runtime)))
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")


async def _shared_gauges(runtime: Runtime) -> list[GaugeMetricFamily]:
    """Read from the database, so every replica reports the same."""
    up = partial(
        GaugeMetricFamily, "memshelf_database_up", "Whether this process can reach Postgres."
    )
    try:
        async with runtime.db.read() as session:
            backlog, processes = await backlog_by_kind(session, None), await live_processes(session)
    except Exception as error:
        if is_outage(error):
            return [up(0)]
        raise
    jobs = GaugeMetricFamily("memshelf_jobs", "Jobs that are not completed.", labels=["status"])
    for status in ("pending", "running", "failed"):
        jobs.add_metric([status], sum(getattr(kind, status) for kind in backlog))
    workers = sum(process.workers > 0 for process in processes)
    nodes = "Citus nodes that cannot be reached. Their jobs are not counted."
    oldest = "The age of the oldest unfinished job, webhooks apart."
    return [
        up(1),
        GaugeMetricFamily("memshelf_database_nodes_down", nodes, len(runtime.db.nodes.down)),
        GaugeMetricFamily("memshelf_workers", "Running processes that take jobs.", workers),
        GaugeMetricFamily("memshelf_backlog_age_seconds", oldest, backlog_age(backlog)),
        jobs,
    ]
