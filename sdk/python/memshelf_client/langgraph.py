"""Memory for a graph's prompts, and a store, for LangGraph. It needs the extra `langgraph`."""

import asyncio
import hashlib
import json
import operator
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

from langchain_core.messages import BaseMessage, SystemMessage, convert_to_messages
from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
)

from memshelf_client import types as t
from memshelf_client.client import Memshelf
from memshelf_client.conversations import as_query
from memshelf_client.errors import ApiError, MemshelfError
from memshelf_client.options import RecallOptions
from memshelf_client.outages import TIMEOUT, OnError, warn
from memshelf_client.prompts import Breakpoints, Turn, question

Namespace = tuple[str, ...]

# The key in a note's metadata under which its item is kept.
_ITEM = "langgraph"
_NOTHING_TO_SEARCH = "(an item that is not searched)"
# The most notes that one search gives, and the most scopes that it takes.
_SEARCH_LIMIT = 100
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
# So many conversations can be in the middle of a turn without being recalled for again.
_OPEN_TURNS = 1000


class MemshelfMemory:
    """For the node that calls the model. One serves every user and conversation of a graph."""

    def __init__(
        self,
        memory: Memshelf | None = None,
        *,
        recall_options: RecallOptions | None = None,
        breakpoints: Breakpoints = None,
        timeout: float = TIMEOUT,
        on_error: OnError = warn,
    ) -> None:
        self._memory = (memory or Memshelf()).with_options(timeout=timeout, max_retries=0)
        self._recall_options: RecallOptions = recall_options or {}
        self._breakpoints, self._on_error = breakpoints, on_error
        self._turns: dict[tuple[str, str], Turn] = {}
        self._lock = threading.Lock()

    def prompt(self, dataset: str, thread: str, messages: Iterable[Any]) -> list[BaseMessage]:
        """The messages, with the profile in the system prompt and the rest after the question."""
        given = convert_to_messages(messages)
        turn = self._turns.get((dataset, thread))
        if not (turn and turn.goes_on_in(given)):
            turn = self._recalled(dataset, thread, given)
        with self._lock:
            self._turns.pop((dataset, thread), None)
            self._turns[dataset, thread] = turn
            if len(self._turns) > _OPEN_TURNS:
                del self._turns[next(iter(self._turns))]
        prompt = convert_to_messages(turn.prompt(given, "langchain", self._breakpoints))
        return _with_profile(prompt, turn.stable_context) if turn.stable_context else prompt

    def record(self, dataset: str, thread: str, messages: Iterable[Any]) -> None:
        """Stores what is new of the graph's messages."""
        try:
            self._memory.record(dataset, thread, convert_to_messages(messages))
        except MemshelfError as error:
            self._on_error("write", error)

    def _recalled(self, dataset: str, thread: str, messages: list[BaseMessage]) -> Turn:
        shown = sum(message.type != "system" for message in messages)
        options: Any = {"thread_window": min(shown, 100)} | self._recall_options
        try:
            found = self._memory.context(
                dataset, thread, question(messages)[1], window=0, **options
            )
        except MemshelfError as error:
            self._on_error("recall", error)
            return Turn.of(messages, None)
        return Turn.of(messages, found)


def _with_profile(prompt: list[BaseMessage], profile: str) -> list[BaseMessage]:
    """Some servers take only one system message."""
    if not prompt or prompt[0].type != "system":
        return [SystemMessage(profile), *prompt]
    own = prompt[0].content
    both = (
        f"{own}\n\n{profile}" if isinstance(own, str) else [*own, {"type": "text", "text": profile}]
    )
    return [prompt[0].model_copy(update={"content": both}), *prompt[1:]]


class MemshelfStore(BaseStore):
    """Each item is a note in a scope of its own, so that it is fetched by its key at once.

    `dataset` is one for all, or a function of the namespace. That function is also given the
    prefix of a search or a listing, which reaches only the dataset that it names.
    """

    def __init__(
        self,
        dataset: str | Callable[[Namespace], str],
        memory: Memshelf | None = None,
        *,
        timeout: float = TIMEOUT,
        on_error: OnError = warn,
    ) -> None:
        self._dataset = dataset if callable(dataset) else lambda _: dataset
        self._memory = (memory or Memshelf()).with_options(timeout=timeout, max_retries=0)
        self._on_error = on_error

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, the reads of a batch do not see its writes."""
        listed = list(ops)
        order = sorted(range(len(listed)), key=lambda place: isinstance(listed[place], PutOp))
        results = {place: self._or_reported(listed[place]) for place in order}
        return [results[place] for place in range(len(listed))]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _or_reported(self, op: Op) -> Result:
        """An item that the server refuses is no outage, and raises."""
        try:
            return self._run(op)
        except MemshelfError as error:
            if isinstance(error, ApiError) and error.status in (400, 413):
                raise
            self._on_error("write" if isinstance(op, PutOp) else "recall", error)
        return None if isinstance(op, GetOp | PutOp) else []

    def _run(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return next((Item(**_fields(note)) for note in self._versions(op)), None)
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        self._put(op)
        return None

    def _versions(self, op: GetOp | PutOp) -> list[t.NoteRead]:
        """Newest first. There are two only after two first writes at once."""
        scope_id = _scope_id(op.namespace, op.key)
        notes = self._memory.list_notes(
            self._dataset(op.namespace), scope="project", scope_id=scope_id
        )
        return list(filter(_is_item, notes))

    def _put(self, op: PutOp) -> None:
        dataset, versions = self._dataset(op.namespace), self._versions(op)
        for note in versions[op.value is not None :]:
            try:
                self._memory.delete_note(dataset, note["noteId"])
            except ApiError as error:
                if error.status != 404:
                    raise
        if op.value is None:
            return
        content = _searchable(op) or _NOTHING_TO_SEARCH
        metadata = {_ITEM: {"namespace": op.namespace, "key": op.key, "value": dict(op.value)}}
        if not versions:
            scope_id = _scope_id(op.namespace, op.key)
            saved = self._memory.save_note(
                dataset, content, scope="project", scope_id=scope_id, metadata=metadata
            )
            versions = [] if saved["created"] else [saved["note"]]
        if versions:
            note_id = versions[0]["noteId"]
            self._memory.update_note(dataset, note_id, content=content, metadata=metadata)

    def _items(self, prefix: Namespace) -> Iterator[t.NoteRead]:
        """Newest first."""
        seen = set()
        for note in self._memory.list_notes(self._dataset(prefix), scope="project", limit=200):
            if _is_item(note) and note["scopeId"] not in seen:
                seen.add(note["scopeId"])
                yield note

    def _search(self, op: SearchOp) -> list[SearchItem]:
        def is_wanted(note: t.NoteRead | t.ScoredNote) -> bool:
            item = (note["metadata"] or {})[_ITEM]
            within = tuple(item["namespace"][: len(op.namespace_prefix)]) == op.namespace_prefix
            return within and all(
                _fits(item["value"].get(name), value) for name, value in (op.filter or {}).items()
            )

        end = op.offset + op.limit
        wanted = filter(is_wanted, self._items(op.namespace_prefix))  # fetched only as it is read
        if not (op.query and op.query.strip()):
            return [SearchItem(**_fields(note)) for note in islice(wanted, op.offset, end)]
        best = self._ranked(op, None)
        found = [note for note in best if _is_item(note) and is_wanted(note)]
        if len(found) < end and len(best) == _SEARCH_LIMIT:  # other notes took the places
            ids = [note["scopeId"] for note in self._items(op.namespace_prefix) if is_wanted(note)]
            groups = (ids[at : at + _SEARCH_LIMIT] for at in range(0, len(ids), _SEARCH_LIMIT))
            found = [note for group in groups for note in self._ranked(op, group) if _is_item(note)]
        found = [note for note in found if note["content"] != _NOTHING_TO_SEARCH]
        found.sort(key=lambda note: -note["relevanceScore"])
        items = [SearchItem(**_fields(note), score=note["relevanceScore"]) for note in found]
        # LangGraph's stores have no threshold, so the newest of the rest fill the page.
        matched = {note["scopeId"] for note in found}
        rest = (n for n in wanted if n["scopeId"] not in matched)
        items += (SearchItem(**_fields(note)) for note in islice(rest, max(0, end - len(items))))
        return items[op.offset : end]

    def _ranked(self, op: SearchOp, scope_ids: Sequence[str | None] | None) -> list[t.ScoredNote]:
        return self._memory.search_notes(
            self._dataset(op.namespace_prefix),
            as_query(op.query or ""),
            scopes=[{"scope": "project", "scopeId": i} for i in scope_ids] if scope_ids else None,
            limit=_SEARCH_LIMIT,
        )["notes"]

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((tuple(c.path) for c in conditions if c.match_type == "prefix"), ())
        every = {_fields(note)["namespace"] for note in self._items(prefix)}
        found = {n[: op.max_depth] for n in every if all(_meets(n, c) for c in conditions)}
        return sorted(found)[op.offset : op.offset + op.limit]


def _scope_id(namespace: Namespace, key: str) -> str:
    return f"{_ITEM}:{hashlib.sha256(json.dumps([namespace, key]).encode()).hexdigest()[:32]}"


def _is_item(note: t.NoteRead | t.ScoredNote) -> bool:
    return (note["scopeId"] or "").startswith(f"{_ITEM}:") and _ITEM in (note["metadata"] or {})


def _fields(note: t.NoteRead | t.ScoredNote) -> dict[str, Any]:
    item: dict[str, Any] = (note["metadata"] or {})[_ITEM]
    return item | {
        "namespace": tuple(item["namespace"]),
        "created_at": datetime.fromisoformat(note["createdAt"]),
        "updated_at": datetime.fromisoformat(note["updatedAt"]),
    }


def _searchable(op: PutOp) -> str:
    value = dict(op.value or {})
    if op.index is None:
        return "\n".join(_lines(value, name="")).strip()
    return "\n".join(t for path in op.index or [] for t in get_text_at_path(value, path)).strip()


def _lines(value: object, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _lines(item, str(key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _lines(item, name)
    elif value is not None:
        yield f"{name}: {value}"


def _meets(namespace: Namespace, condition: MatchCondition) -> bool:
    path = condition.path
    part = namespace[: len(path)] if condition.match_type == "prefix" else namespace[::-1]
    labels = path if condition.match_type == "prefix" else path[::-1]
    return len(namespace) >= len(path) and all(
        label in ("*", own) for label, own in zip(labels, part, strict=False)
    )


def _fits(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, dict):
        return bool(value == (list(wanted) if isinstance(wanted, tuple) else wanted))
    if any(name.startswith("$") for name in wanted):
        return all(_compares(value, name, other) for name, other in wanted.items())
    return isinstance(value, dict) and all(_fits(value.get(k), v) for k, v in wanted.items())


def _compares(value: Any, name: str, other: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == other) == (name == "$eq")
    if name not in _ORDERINGS:
        raise ValueError(f"The filter has an unknown operator, {name}")
    try:
        return bool(_ORDERINGS[name](value, other))
    except TypeError:
        return False
