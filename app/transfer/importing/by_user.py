"""Splits a Mem0 export, so that each user's memories go to the dataset of that name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from app.kit.schemas import DatasetName
from app.memory.sources.notes import MEM0_SOURCE
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import ensure_dataset
from app.transfer.importing.known import Outline
from app.transfer.importing.records import NoteRecord, Problem, Record, Skipped
from app.transfer.importing.schemas import ImportReport
from app.transfer.importing.storing import Storer

_NAME: TypeAdapter[str] = TypeAdapter(DatasetName)


def addressed(record: Record, otherwise: str) -> Record:
    """The record with its dataset, which is `otherwise` for a memory that has no user."""
    if isinstance(record, Skipped | Problem):
        return record
    if not isinstance(record, NoteRecord) or record.body.source != MEM0_SOURCE:
        return Problem(record.position, "only a Mem0 memory can be split by user")
    user = (record.body.metadata or {}).get("user_id", otherwise)
    try:
        name = _NAME.validate_python(str(user) if type(user) is int else user)
    except ValidationError:
        return Problem(record.position, "user_id: must be a name of at most 256 characters")
    return replace(record, dataset=name)


class UserStorers:
    def __init__(
        self, runtime: Runtime, caller: Caller, outline: Outline, report: ImportReport
    ) -> None:
        self._runtime, self._caller, self._outline, self._report = runtime, caller, outline, report
        self._storers: dict[str, Storer] = {}

    async def store(self, records: Sequence[Record]) -> None:
        by_dataset = defaultdict(list)
        for record in records:
            assert isinstance(record, NoteRecord)
            assert record.dataset
            by_dataset[record.dataset].append(record)
        for name, own in by_dataset.items():
            if name not in self._storers:
                async with self._runtime.db.write() as session:
                    dataset = await ensure_dataset(session, self._caller, name)
                self._storers[name] = Storer(self._runtime, dataset, self._outline, self._report)
            await self._storers[name].notes(own)
