from typing import Annotated

from fastapi import APIRouter, Path, Response

from app.kit.schemas import BriefName
from app.memory.briefs import schemas, service
from app.runtime.dependencies import CallerDep, DatasetPath, RuntimeDep, WriteSessionDep

router = APIRouter(prefix="/memory/briefs/datasets/{dataset}/briefs", tags=["Briefs"])

NamePath = Annotated[BriefName, Path()]


@router.put("/{name}", status_code=201, responses={200: {"model": schemas.BriefSaved}})
async def put_brief(
    dataset_name: DatasetPath,
    name: NamePath,
    body: schemas.BriefPut,
    response: Response,
    caller: CallerDep,
    runtime: RuntimeDep,
) -> schemas.BriefSaved:
    """Saves a question, whose answer is kept fresh in the background. Replacing one gives 200."""
    saved = await service.put_brief(runtime, caller, dataset_name, name, body.question)
    response.status_code = 201 if saved.created else 200
    return saved


@router.get("")
async def list_briefs(
    dataset_name: DatasetPath, caller: CallerDep, runtime: RuntimeDep
) -> schemas.BriefList:
    """The dataset's own briefs, and its project's."""
    return schemas.BriefList(briefs=await service.list_briefs(runtime, caller, dataset_name))


@router.get("/{name}")
async def get_brief(
    dataset_name: DatasetPath, name: NamePath, caller: CallerDep, runtime: RuntimeDep
) -> schemas.BriefReply:
    return schemas.BriefReply(brief=await service.get_brief(runtime, caller, dataset_name, name))


@router.delete("/{name}")
async def delete_brief(
    dataset_name: DatasetPath, name: NamePath, caller: CallerDep, session: WriteSessionDep
) -> schemas.BriefDeleted:
    """If the project has a brief of that name, the dataset has that one from then on."""
    await service.delete_brief(session, caller, dataset_name, name)
    return schemas.BriefDeleted(name=name)
