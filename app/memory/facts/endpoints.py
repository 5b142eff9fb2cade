from typing import Annotated

from fastapi import APIRouter, Path, Query

from app.kit.errors import NotFound
from app.kit.schemas import Id
from app.memory.facts import history, queries, schemas, service
from app.runtime.access import audited
from app.runtime.dependencies import CallerDep, DatasetPath, ReadSessionDep, RuntimeDep, TextPath
from app.tenancy.datasets.service import find_dataset

router = APIRouter(prefix="/memory/semantic/datasets/{dataset}", tags=["Facts"])

FactId = Annotated[Id, Path(alias="factId")]


@router.get("/facts")
async def list_facts(
    dataset_name: DatasetPath,
    query: Annotated[schemas.FactFilter, Query()],
    caller: CallerDep,
    session: ReadSessionDep,
) -> schemas.FactPage:
    """Newest `validAt` first. Only what holds now, unless a filter says otherwise."""
    if dataset := await find_dataset(session, caller, dataset_name):
        return await queries.list_facts(session, dataset.id, query)
    return schemas.FactPage(facts=[], total=0, next_cursor=None)


@router.post("/facts", status_code=201)
async def create_fact(
    dataset_name: DatasetPath, body: schemas.FactCreate, caller: CallerDep, runtime: RuntimeDep
) -> schemas.FactReply:
    """Reconciled like any other: it may join a known fact, or supersede one."""
    return schemas.FactReply(fact=await service.create_fact(runtime, caller, dataset_name, body))


@router.patch("/facts/{factId}")
@audited
async def correct_fact(
    dataset_name: DatasetPath,
    fact_id: FactId,
    body: schemas.FactCorrection,
    caller: CallerDep,
    runtime: RuntimeDep,
) -> schemas.FactReply:
    """Retracts the fact and returns the one that replaces it, which has a new id."""
    fact = await service.correct_fact(runtime, caller, dataset_name, fact_id, body)
    return schemas.FactReply(fact=fact)


@router.delete("/facts/{factId}")
@audited
async def delete_fact(
    dataset_name: DatasetPath, fact_id: FactId, caller: CallerDep, runtime: RuntimeDep
) -> schemas.FactDeleted:
    """History and `asOf` still show it. To remove its text, erase the source messages."""
    await service.delete_fact(runtime, caller, dataset_name, fact_id)
    return schemas.FactDeleted(fact_id=fact_id)


@router.get("/facts/{factId}/history")
async def get_fact_history(
    dataset_name: DatasetPath, fact_id: FactId, caller: CallerDep, session: ReadSessionDep
) -> schemas.FactHistory:
    if dataset := await find_dataset(session, caller, dataset_name):
        return await history.fact_history(session, dataset.id, fact_id)
    raise NotFound("Fact")


@router.get("/entities")
async def list_entities(
    dataset_name: DatasetPath, caller: CallerDep, session: ReadSessionDep
) -> schemas.EntityList:
    """Latest mention first."""
    dataset = await find_dataset(session, caller, dataset_name)
    return schemas.EntityList(
        entities=await queries.list_entities(session, dataset.id) if dataset else []
    )


@router.get("/entities/{name}/facts")
async def list_entity_facts(
    dataset_name: DatasetPath, name: TextPath, caller: CallerDep, session: ReadSessionDep
) -> schemas.FactList:
    """Current facts with this name, or an alias of it, as subject or object."""
    dataset = await find_dataset(session, caller, dataset_name)
    return schemas.FactList(
        facts=await queries.facts_about(session, dataset.id, name) if dataset else []
    )
