"""Never run: test_types.py gives it to mypy, which also fails on an ignore that is not needed."""

from datetime import UTC, datetime
from pathlib import Path

from memshelf_client import AsyncMemshelf, Memshelf
from memshelf_client.options import RecallOptions


def right(memory: Memshelf, role: str) -> str:
    options: RecallOptions = {"max_tokens": 500, "include": ["notes"]}
    memory.recall("ana", from_=datetime.now(UTC), scopes=[{"scope": "project", "scopeId": "shop"}])
    memory.recall("ana", "bees", include=["profile"], thread_id="thread", thread_window=0)
    memory.prepare_and_recall("thread", "bees", dataset="ana", rerank=True)
    memory.prepare_and_recall("thread", "bees", **options)
    memory.add_message("thread", role, "Hello", tokens={"input": 1}, latency_ms=3)
    memory.add_messages("thread", [{"role": "tool", "tool_call_id": "1", "content": "Rain"}])
    memory.list_facts("ana", include_invalidated=True, as_of="2024-05-10")
    memory.import_dataset("ana", b"", date_order="dmy")
    memory.put_document("handbook", "a.pdf", Path("a.pdf"), metadata={"team": "billing"})
    memory.list_documents("handbook", prefix="a", where={"team": {"in": ["billing"]}})
    memory.context("ana", "chat", shared_datasets=["handbook"], where={"n": 1}, passage_limit=3)
    return memory.recall("ana", "bees", **options)["context"]


def wrong(memory: Memshelf) -> None:
    memory.recall("ana", max_token=500)  # type: ignore[call-arg]
    memory.recall("ana", max_tokens="500")  # type: ignore[arg-type]
    memory.recall("ana", include=["note"])  # type: ignore[list-item]
    memory.recall("ana", scopes=[{"scopeID": "shop"}])  # type: ignore[misc]
    memory.recall("ana", metadata={"team": "billing"})  # type: ignore[call-arg]
    memory.recall("ana", shared_datasets="handbook")  # type: ignore[arg-type]
    memory.list_notes("ana", where='{"team": "billing"}')  # type: ignore[arg-type]
    memory.put_document("handbook", "a.md", "a.md")  # type: ignore[arg-type]
    memory.list_facts("ana", include_invalid=True)  # type: ignore[call-arg]
    memory.list_messages("thread", order="newest")  # type: ignore[arg-type]
    memory.get_thread("thread", limit=1)  # type: ignore[call-arg]


async def awaited(memory: AsyncMemshelf) -> list[str]:
    await memory.save_note("ana", "Tabs", scope="project", scope_id="shop")
    await memory.save_note("ana", "Tabs", pined=True)  # type: ignore[call-arg]
    memory.list_notes("ana", pinned="yes")  # type: ignore[arg-type]
    return [note["content"] async for note in memory.list_notes("ana", pinned=True)]
