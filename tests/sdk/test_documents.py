"""Documents, shared datasets, filters and warnings in the Python SDK and its adapters."""

import asyncio
import io
from datetime import date

import pytest
from memshelf_client import ApiError, Memshelf, MemshelfWarning
from memshelf_client.adk import MemshelfMemoryService
from memshelf_client.openai_agents import MemshelfSession

from tests.sdk.test_openai_agents import turn
from tests.support.files import Pdf

pytestmark = pytest.mark.filterwarnings("error::memshelf_client.MemshelfWarning")

POLICY = "# Refunds\n\n## Pro\n\nA refund takes 14 days.\n\n## Free\n\nNothing is paid."
NAME = "policies/100% sûr?.v2.md"


@pytest.fixture
async def api(bare_service):
    return await bare_service.project()


async def test_each_kind_of_file_is_the_same_document(api, memory, tmp_path):
    (path := tmp_path / "policy.md").write_text(POLICY)
    saved = await memory.put_document("a/b", NAME, path, metadata={"due": date(2030, 1, 2)})
    assert (saved["created"], saved["document"]["name"]) == (True, NAME)

    def use():
        with Memshelf(api.key, api.service.url) as memory, path.open("rb") as opened:
            for file in (path, opened, POLICY.encode(), io.StringIO(POLICY)):
                assert memory.put_document("a/b", NAME, file)["document"] == saved["document"]
            with pytest.raises(TypeError, match="Give a Path"):
                memory.put_document("a/b", NAME, str(path))
            passages = memory.list_passages("a/b", NAME, limit=1)
            assert [each["headings"][-1] for each in passages] == ["Pro", "Free"]

    await asyncio.to_thread(use)
    typed = await memory.put_document("a/b", "page", b"<b>Hi</b>", content_type="text/html")
    assert typed["document"]["format"] == "html"
    assert len([each async for each in memory.list_documents("a/b", limit=1)]) == 2
    due = memory.list_documents("a/b", where={"due": {"gte": date(2030, 1, 1)}})
    assert [each["name"] async for each in due] == [NAME]
    with pytest.raises(FileNotFoundError):
        await memory.put_document("a/b", NAME, tmp_path / "missing.md")
    with pytest.raises(ApiError, match="no text") as refused:
        await memory.put_document("a/b", NAME, b"")
    assert refused.value.body["code"] == "document_empty"
    with pytest.raises(ApiError, match="larger than 50 MB"):
        await memory.put_document("a/b", NAME, bytes(60 * 2**20))
    assert len((await memory.get_document("a/b", NAME))["passages"]) == 2
    assert (await memory.delete_document("a/b", NAME))["deleted"]


async def test_a_put_warns_of_what_could_not_be_read(memory):
    pdf = Pdf()
    pdf.paragraph("Typed.")
    pdf.add_page()
    pdf.scan()
    with pytest.warns(MemshelfWarning, match="page 2"):
        saved = await memory.put_document("handbook", "manual.pdf", pdf.file())
    assert (saved["document"]["pages"], len(saved["warnings"])) == (2, 1)


async def test_each_list_takes_a_filter(memory):
    for team in ("billing", "sales"):
        labels = {"metadata": {"team": team}}
        thread = (await memory.create_thread("ana", **labels))["threadId"]
        await memory.add_message(thread, "user", f"I like {team}")
        await memory.save_note("ana", team, **labels)
    await memory.flush("ana")
    for method, owner in (
        (memory.list_notes, ["ana"]),
        (memory.list_facts, ["ana"]),
        (memory.list_episodes, ["ana"]),
        (memory.list_messages, [thread]),
        (memory.list_threads, []),
    ):
        for team, count in (("sales", 1), ("legal", 0)):
            assert len([each async for each in method(*owner, where={"team": team})]) == count


@pytest.fixture
async def options(memory):
    """They leave one of two shared documents, and one of them is no option."""
    await memory.put_document("handbook", "new.md", POLICY.encode(), metadata={"live": True})
    await memory.put_document("handbook", "old.md", b"A refund takes 30 days.")
    return {"shared_datasets": ["handbook"], "where": {"live": True}, "metadata": {"live": True}}


def assert_filtered(block):
    assert ("14 days" in block, "30 days" in block) == (True, False)


async def test_each_way_to_recall_warns_from_the_caller_s_line(api, memory, options):
    thread = (await memory.create_thread("ana"))["threadId"]

    def without_asyncio():
        with Memshelf(api.key, api.service.url) as client:
            return client.recall("ana", "refund", **options)

    with pytest.warns(MemshelfWarning, match='"metadata".*"where"') as caught:
        replies = [
            await memory.recall("ana", "refund", **options),
            (await memory.prepare_and_recall(thread, "refund", **options))["recalled"],
            (await memory.context("ana", "chat", "refund", **options))["recalled"],
            await asyncio.to_thread(without_asyncio),
        ]
    ours = [each for each in caught if each.category is MemshelfWarning]
    assert [each.filename for each in ours] == [__file__] * 4
    for reply, warning in zip(replies, ours, strict=True):
        assert_filtered(reply["context"])
        assert reply["warnings"] == [str(warning.message)]


async def test_a_list_warns_of_a_filter_that_it_ignored(memory, options):
    with pytest.warns(MemshelfWarning, match="userId") as caught:
        assert [each async for each in memory.list_documents("handbook", user_id="ana")]
    assert [each.filename for each in caught if each.category is MemshelfWarning] == [__file__]


async def test_the_adapters_pass_on_options_and_warnings(memory, chat, options):
    service = MemshelfMemoryService(memory, recall_options=options)
    with pytest.warns(MemshelfWarning, match="metadata"):
        found = await service.search_memory(app_name="shop", user_id="ana", query="refund")
    assert_filtered(found.memories[0].content.parts[0].text)
    with pytest.warns(MemshelfWarning, match="metadata"):
        await turn(chat, MemshelfSession("chat", "ana", memory, recall_options=options), "refund")
    assert_filtered(chat.requests[-1]["input"][0]["content"][-1]["text"])
