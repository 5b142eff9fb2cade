"""Recall's first round trip: the dataset, its revisions, and the end of the thread in hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement

from app.database.statements import DatasetKey
from app.memory.recall.following_up import Continued, thread_columns, thread_parameters
from app.memory.recall.schemas import RecallRequest
from app.runtime import Caller, Runtime
from app.search.cache import Searcher, revisions_of
from app.tenancy.datasets.service import DatasetRef, find_dataset_with


@dataclass(frozen=True)
class Opened:
    dataset: DatasetRef
    searcher: Searcher
    # None if the request names no thread of this dataset.
    thread: Continued | None = None


def _alone(dataset_id: DatasetKey) -> Sequence[ColumnElement[Any]]:
    return [revisions_of(dataset_id)]


def _with_thread(dataset_id: DatasetKey) -> Sequence[ColumnElement[Any]]:
    return [revisions_of(dataset_id), *thread_columns(dataset_id)]


async def open_dataset(runtime: Runtime, caller: Caller, request: RecallRequest) -> Opened | None:
    columns, values = _alone, dict[str, object]()
    if request.thread_id:
        columns, values = _with_thread, thread_parameters(request.thread_id, request.thread_window)
    found = await find_dataset_with(runtime.db, caller, request.dataset, columns, values)
    if found is None:
        return None
    dataset, (revisions, *of_thread) = found
    thread = None
    if of_thread and of_thread[0]:
        thread = Continued.of(of_thread[1], request.thread_window, (request.query or "").strip())
    return Opened(dataset, runtime.corpora.searcher_at(dataset.id, revisions), thread)
