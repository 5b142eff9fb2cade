"""Runs docs/how-to/support-agent.md as one program, and the SDK's other calls for records."""

import sys
from datetime import date

from tests.sdk.building import run
from tests.support.handbook import document_path
from tests.support.snippets import PAGE, snippets


async def test_the_how_to_works(api, chat, environment, tmp_path):
    blocks = snippets(PAGE.parent / "how-to" / "support-agent.md")
    assert {block.language for block in blocks} == {"python"}
    program = "\n".join(block.code for block in blocks)
    output = await run([sys.executable, "-c", program], environment, cwd=tmp_path)

    system, *_, asked = (str(message["content"]) for message in chat.requests[1]["messages"])
    assert "subscription main: plan: Pro; seats: 12" in system
    said = ("T-1042 is still open", "within 14 days", "[2026-03-04] ticket T-1042", "closed")
    places = [asked.index(words) for words in said]
    assert places == sorted(places)
    whole, without_ticket, nothing = output.lower().splitlines()
    assert ("closed" in whole, "oslo" in whole) == (True, True)
    assert ("closed" in without_ticket, "seats" in without_ticket) == (False, True)
    assert nothing == "<ul></ul>"
    await api.get(document_path(api, "refunds.md", "handbook"))


async def test_the_python_sdk_has_each_call(memory):
    name = {"type": "a/b", "id": ".."}
    puts = [name | {"data": {"n": 2**70 + n}, "validAt": date(2020, 1, n)} for n in (1, 2, 3)]
    assert await memory.put_records("ana", puts) == {"changed": 3, "unchanged": 0}
    then = await memory.get_record("ana", **name, valid_at=date(2020, 1, 2))
    assert then["record"]["data"] == {"n": 2**70 + 2}
    assert len([each async for each in memory.list_record_versions("ana", **name, limit=2)]) == 3
    found = memory.list_records("ana", type="a/b", where={"n": 2**70 + 3})
    assert [each["id"] async for each in found] == [".."]
