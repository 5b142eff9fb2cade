from typing import Annotated

from fastapi import APIRouter, Path, Query

from app.memory.records import schemas, service
from app.runtime.access import audited, reads_shared
from app.runtime.dependencies import (
    UNESCAPED,
    CallerDep,
    DatasetPath,
    ReadSessionDep,
    RuntimeDep,
    WriteSessionDep,
)

router = APIRouter(prefix="/memory/records/datasets/{dataset}/records", tags=["Records"])

TypePath = Annotated[schemas.RecordType, UNESCAPED, Path(alias="type")]
IdPath = Annotated[schemas.RecordId, UNESCAPED, Path(alias="id")]


@router.put("/{type}/{id}")
async def put_record(
    dataset_name: DatasetPath,
    record_type: TypePath,
    key: IdPath,
    body: schemas.RecordPut,
    caller: CallerDep,
    runtime: RuntimeDep,
) -> schemas.RecordSaved:
    """Adds a version, unless the record was in that state at `validAt`."""
    put = schemas.NamedRecordPut.model_construct(**dict(body), type=record_type, id=key)
    return await service.put_record(runtime, caller, dataset_name, put)


@router.post("/batch")
async def put_records(
    dataset_name: DatasetPath, body: schemas.RecordBatch, caller: CallerDep, runtime: RuntimeDep
) -> schemas.RecordsSaved:
    """Puts them in their order, all or none."""
    return await service.put_records(runtime, caller, dataset_name, body.records)


@router.get("")
@reads_shared
async def list_records(
    dataset_name: DatasetPath,
    query: Annotated[schemas.RecordFilter, Query()],
    caller: CallerDep,
    session: ReadSessionDep,
) -> schemas.RecordPage:
    """The current version of each, by type and id."""
    return await service.list_records(session, caller, dataset_name, query)


@router.get("/{type}/{id}")
@reads_shared
async def get_record(
    dataset_name: DatasetPath,
    record_type: TypePath,
    key: IdPath,
    query: Annotated[schemas.RecordQuery, Query()],
    caller: CallerDep,
    session: ReadSessionDep,
) -> schemas.RecordReply:
    record = await service.get_record(session, caller, dataset_name, (record_type, key), query)
    return schemas.RecordReply(record=record)


@router.get("/{type}/{id}/history")
@reads_shared
async def get_record_history(
    dataset_name: DatasetPath,
    record_type: TypePath,
    key: IdPath,
    query: Annotated[schemas.HistoryQuery, Query()],
    caller: CallerDep,
    session: ReadSessionDep,
) -> schemas.RecordHistory:
    """Its versions, the latest `validAt` first, with those that are still to come."""
    return await service.get_history(session, caller, dataset_name, (record_type, key), query)


@router.delete("/{type}/{id}")
@audited
async def erase_record(
    dataset_name: DatasetPath,
    record_type: TypePath,
    key: IdPath,
    caller: CallerDep,
    session: WriteSessionDep,
) -> schemas.RecordErased:
    """Destroys all of its versions and their vectors."""
    return await service.erase_record(session, caller, dataset_name, (record_type, key))
