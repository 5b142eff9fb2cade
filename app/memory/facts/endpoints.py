from typing import Annotated

from fastapi import APIRouter, Path, Query

from app.kit.errors import NotFound
from app.kit.schemas import Id
from app.memory.facts import queries, schemas, service
from app.runtime.access import audited
from app.runtime.dependencies import App, DatasetPath, Reading, TextPath, Who
from app.tenancy.datasets.service import find_dataset

router = APIRouter(prefix="/memory/semantic/datasets/{dataset}", tags=["Facts"])

FactId = Annotated[Id, Path(alias="factId")]


@router.get("/facts")
async def list_facts(
    dataset: DatasetPath,
    query: Annotated[schemas.FactFilter, Query()],
    caller: Who,
    session: Reading,
) -> schemas.FactPage:
    """Newest `validAt` first. Only what holds now, unless a filter says otherwise."""
    if scope := await find_dataset(session, caller, dataset):
        return await queries.list_facts(session, scope.id, query)
    return schemas.FactPage(facts=[], total=0, next_cursor=None)


@router.post("/facts", status_code=201)
async def create_fact(
    dataset: DatasetPath, body: schemas.FactCreate, caller: Who, runtime: App
) -> schemas.FactReply:
    """Reconciled like any other: it may join a known fact, or supersede one."""
    return schemas.FactReply(fact=await service.create_fact(runtime, caller, dataset, body))


@router.patch("/facts/{factId}")
@audited
async def correct_fact(
    dataset: DatasetPath, fact_id: FactId, body: schemas.FactCorrection, caller: Who, runtime: App
) -> schemas.FactReply:
    """Retracts the fact and returns the one that replaces it, which has a new id."""
    fact = await service.correct_fact(runtime, caller, dataset, fact_id, body)
    return schemas.FactReply(fact=fact)


@router.delete("/facts/{factId}")
@audited
async def delete_fact(
    dataset: DatasetPath, fact_id: FactId, caller: Who, runtime: App
) -> schemas.FactDeleted:
    """History and `asOf` still show it. To remove its text, erase the source messages."""
    await service.delete_fact(runtime, caller, dataset, fact_id)
    return schemas.FactDeleted(fact_id=fact_id)


@router.get("/facts/{factId}/history")
async def get_fact_history(
    dataset: DatasetPath, fact_id: FactId, caller: Who, session: Reading
) -> schemas.FactHistory:
    if scope := await find_dataset(session, caller, dataset):
        return await queries.fact_history(session, scope.id, fact_id)
    raise NotFound("Fact")


@router.get("/entities")
async def list_entities(dataset: DatasetPath, caller: Who, session: Reading) -> schemas.EntityList:
    """Latest mention first."""
    scope = await find_dataset(session, caller, dataset)
    return schemas.EntityList(
        entities=await queries.list_entities(session, scope.id) if scope else []
    )


@router.get("/entities/{name}/facts")
async def list_entity_facts(
    dataset: DatasetPath, name: TextPath, caller: Who, session: Reading
) -> schemas.FactList:
    """Current facts with this name, or an alias of it, as subject or object."""
    scope = await find_dataset(session, caller, dataset)
    return schemas.FactList(
        facts=await queries.facts_about(session, scope.id, name) if scope else []
    )
