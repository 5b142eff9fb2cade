"""Mem0's routes. Its own OpenAPI document describes them, so ours does not.

The audit log and the metrics name a route by its function, hence the prefix.
"""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends, Path, Request
from fastapi.responses import JSONResponse, Response

from app.database.models.base import Json
from app.database.sessions import WriteSession
from app.kit.errors import InvalidField
from app.kit.schemas import Id
from app.kit.threads import in_thread
from app.memory.erasure.service import erase_dataset
from app.runtime.access import AuditDetails, audited, only_reads
from app.runtime.dependencies import (
    CallerDep,
    DatasetPath,
    ReadSessionDep,
    RuntimeDep,
    WriteSessionDep,
)
from app.server.mem0 import adding, changing, events, filters, listing, memories, schemas, searching
from app.server.mem0.errors import PREFIX, NotSupported
from app.server.mem0.schemas import from_query
from app.tenancy.audit.service import record
from app.tenancy.datasets.service import DatasetRef

router = APIRouter(prefix=PREFIX, include_in_schema=False)

MemoryId = Annotated[str, Path(alias="memoryId")]
OwnerName = Annotated[DatasetPath, Path(alias="name")]

# What to use in place of a route that has this in its path.
_INSTEAD = {
    "/exports/": "Export a user with GET /v1/memory/recall/datasets/{user_id}/export.",
    "/summary/": "POST /v1/memory/recall without a query gives a user's profile.",
    "/profile": "POST /v1/memory/recall without a query gives a user's profile.",
    "/webhooks/": "Set up Memshelf's own webhooks in its dashboard.",
    "/orgs/": "Manage projects, members and settings in Memshelf's dashboard.",
    "/memories/events/": "Ask for the history of one memory.",
}


async def _no_options(request: Request) -> None:
    from_query(request, schemas.Options)


NO_QUERY = [Depends(_no_options)]


def _version(request: Request) -> str:
    return str(request.scope["path"].split("/")[2])


async def _reply(
    request: Request, options: schemas.Options, reply: Json, *, paged: bool = False
) -> Response:
    """Before v3, the results are a bare list unless the caller asks otherwise."""
    wrapped = paged or _version(request) == "v3" or options.output_format == "v1.1"
    return await in_thread(JSONResponse, reply if wrapped else reply["results"])


async def _audit_each(
    session: WriteSession, request: Request, audit: Json, datasets: Sequence[DatasetRef]
) -> None:
    """The request's own entry names one dataset, so each of the others gets one here."""
    if datasets:
        audit["dataset"] = datasets[0].name
    for dataset in datasets[1:]:
        await record(
            session,
            request.state.actor,
            request.scope["endpoint"].__name__,
            status=200,
            project_id=dataset.project_id,
            dataset=dataset.name,
        )


@router.get("/v1/ping/", dependencies=NO_QUERY)
async def mem0_ping(caller: CallerDep) -> Json:
    project = str(caller.project_id)
    # Without a `user_email`, older TypeScript clients ping again before each call.
    return {"status": "ok", "org_id": project, "project_id": project, "user_email": "memshelf"}


@router.post("/v1/memories/", dependencies=NO_QUERY)
@router.post("/v3/memories/add/", dependencies=NO_QUERY)
async def mem0_add(
    body: schemas.Add, request: Request, caller: CallerDep, runtime: RuntimeDep, audit: AuditDetails
) -> Response:
    audit["dataset"] = adding.owners_of(body).get("user_id")
    response = await _reply(request, body, await adding.add_memories(runtime, caller, body))
    if body.ignored_options:
        response.headers["X-Ignored-Options"] = ", ".join(body.ignored_options)
    return response


@router.post("/v1/memories/search/", dependencies=NO_QUERY)
@router.post("/v2/memories/search/", dependencies=NO_QUERY)
@router.post("/v3/memories/search/", dependencies=NO_QUERY)
@only_reads
async def mem0_search(
    body: schemas.Search,
    request: Request,
    caller: CallerDep,
    runtime: RuntimeDep,
    audit: AuditDetails,
) -> Response:
    audit["dataset"] = filters.only_user(body)
    found = await searching.search_memories(runtime, caller, body)
    response = await _reply(request, body, {"results": found.memories, "degraded": found.degraded})
    if found.degraded:
        response.headers["X-Degraded"] = ", ".join(found.degraded)
    return response


@router.get("/v1/memories/")
@router.post("/v2/memories/")
@router.post("/v3/memories/")
@only_reads
async def mem0_list(
    body: Annotated[Json, Body()],
    request: Request,
    caller: CallerDep,
    session: ReadSessionDep,
    audit: AuditDetails,
) -> Response:
    options = from_query(request, schemas.Listing, body)
    audit["dataset"] = filters.only_user(options)
    if _version(request) == "v3":
        options.page = options.page or 1
    page = await listing.list_memories(session, request, caller, options)
    return await _reply(request, options, page, paged=options.page is not None)


@router.get("/v1/memories/events/")
async def mem0_list_changes(request: Request) -> None:
    await mem0_not_supported(request)


@router.get("/v1/memories/{memoryId}/", dependencies=NO_QUERY)
async def mem0_get(memory_id: MemoryId, caller: CallerDep, session: ReadSessionDep) -> Json:
    found = await memories.find_memories(session, caller, [memories.read_id(memory_id)])
    return memories.as_memory(*found.popitem()[1])


@router.get("/v1/memories/{memoryId}/history/", dependencies=NO_QUERY)
async def mem0_history(
    memory_id: MemoryId, caller: CallerDep, session: ReadSessionDep
) -> list[Json]:
    found = await memories.find_memories(session, caller, [memories.read_id(memory_id)])
    return memories.history_of(*found.popitem()[1])


@router.put("/v1/memories/{memoryId}/", dependencies=NO_QUERY)
async def mem0_update(
    memory_id: MemoryId,
    body: schemas.Update,
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
) -> Json:
    updates = [(memories.read_id(memory_id), body)]
    [(note, dataset)] = await changing.update_memories(session, runtime, caller, updates)
    return memories.as_memory(note, dataset.name)


@router.put("/v1/batch/", dependencies=NO_QUERY)
async def mem0_update_batch(
    body: schemas.BatchUpdate, caller: CallerDep, session: WriteSessionDep, runtime: RuntimeDep
) -> Json:
    updates = [(memories.read_id(each.memory_id), each) for each in body.memories]
    updated = await changing.update_memories(session, runtime, caller, updates)
    return {"message": f"Successfully updated {len(updated)} memories"}


@router.delete("/v1/memories/{memoryId}/", dependencies=NO_QUERY)
@audited
async def mem0_delete(
    memory_id: MemoryId,
    request: Request,
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
    audit: AuditDetails,
) -> Json:
    ids = [memories.read_id(memory_id)]
    datasets = await changing.delete_memories(session, runtime, caller, ids)
    await _audit_each(session, request, audit, datasets)
    return {"message": "Memory deleted successfully!"}


@router.delete("/v1/batch/", dependencies=NO_QUERY)
@audited
async def mem0_delete_batch(
    body: schemas.BatchDelete,
    request: Request,
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
    audit: AuditDetails,
) -> Json:
    ids = {memories.read_id(each.memory_id) for each in body.memories}
    datasets = await changing.delete_memories(session, runtime, caller, ids)
    await _audit_each(session, request, audit, datasets)
    return {"message": f"Successfully deleted {len(ids)} memories"}


@router.delete("/v1/memories/")
@audited
async def mem0_delete_all(
    body: Annotated[Json, Body()],
    request: Request,
    caller: CallerDep,
    runtime: RuntimeDep,
    audit: AuditDetails,
) -> Json:
    selection = from_query(request, schemas.Selection, body)
    audit["dataset"] = filters.only_user(selection)
    datasets = await changing.delete_selected(runtime, caller, selection)
    async with runtime.db.write() as session:
        await _audit_each(session, request, audit, datasets)
        event_id = await events.record(session, caller, "DELETE_ALL")
    return {"message": "Memories deleted successfully!", "event_id": event_id}


@router.get("/v1/entities/")
async def mem0_list_owners(
    request: Request, caller: CallerDep, session: ReadSessionDep
) -> Response:
    paging = from_query(request, schemas.Paging)
    page = await listing.list_owners(session, request, caller, paging)
    return await _reply(request, paging, page, paged=True)


@router.delete("/v1/entities/{kind}/{name}/", dependencies=NO_QUERY)
@router.delete("/v2/entities/{kind}/{name}/", dependencies=NO_QUERY)
@audited
async def mem0_delete_owner(
    kind: Literal["user", "agent", "app", "run"],
    name: OwnerName,
    request: Request,
    caller: CallerDep,
    runtime: RuntimeDep,
    audit: AuditDetails,
) -> Json:
    """An unknown one is no error: by the time that `reset` comes to an agent, it has gone."""
    if name == filters.ANY:
        raise InvalidField("name", "name one, or delete memories with a filter", part="params")
    selection = schemas.Selection(filters={f"{kind}_id": name})
    datasets = [] if kind == "user" else await changing.delete_selected(runtime, caller, selection)
    async with runtime.db.write() as session:
        if kind == "user":
            audit["dataset"] = name
            await erase_dataset(session, caller, name)
        await _audit_each(session, request, audit, datasets)
        event_id = await events.record(session, caller, "DELETE_USER")
    return {"message": "Entity deleted successfully!", "event_id": event_id}


@router.get("/v1/events/")
async def mem0_list_events(
    request: Request, caller: CallerDep, session: ReadSessionDep
) -> Response:
    paging = from_query(request, schemas.Paging)
    paging.page = paging.page or 1
    own = events.events_of(caller)
    page = await listing.page_of(session, request, own, paging, events.as_event)
    return await _reply(request, paging, page, paged=True)


@router.get("/v1/event/{eventId}/", dependencies=NO_QUERY)
async def mem0_get_event(
    event_id: Annotated[Id, Path(alias="eventId")],
    caller: CallerDep,
    session: ReadSessionDep,
) -> Response:
    return await in_thread(JSONResponse, await events.get_event(session, caller, event_id))


@router.api_route("/{rest:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"])
@only_reads
async def mem0_not_supported(request: Request) -> None:
    path = request.scope["path"].removeprefix(PREFIX)
    advice = next((text for part, text in _INSTEAD.items() if part in path), "")
    raise NotSupported(f"{request.method} {path[:200]} of Mem0's API", advice)
