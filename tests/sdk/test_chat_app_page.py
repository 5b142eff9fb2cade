"""Runs docs/how-to/chat-app.md as one program."""

import sys

from tests.sdk.building import run
from tests.support.snippets import PAGE, snippets


async def test_the_second_chat_knows_what_the_first_was_told(chat, environment, memory, tmp_path):
    blocks = snippets(PAGE.parent / "how-to" / "chat-app.md")
    program = "\n".join(block.code for block in blocks if block.language == "python")
    output = await run([sys.executable, "-c", program], environment, cwd=tmp_path)

    first, second = (request["messages"][0]["content"] for request in chat.requests)
    assert "peanuts" not in first
    assert "The user is allergic to peanuts." in second
    assert output.strip() == "The user is allergic to peanuts."
    assert [thread async for thread in memory.list_threads(dataset="ana")] == []
