"""What version 0.1.0 imported is still recognised.

`earlier/export.json` is the export that it wrote after importing each of `earlier/files`.
"""

import asyncio
from pathlib import Path

from tests.released.releases import RELEASES, read
from tests.released.tables import load_dump
from tests.support.service import Client, running_service
from tests.transfer.uploading import added, chatgpt, conversations, erase_message, upload

EARLIER = Path(__file__).parent / "earlier"
FILES = {path.name: path.read_bytes() for path in sorted((EARLIER / "files").iterdir())}
EXPORT = (EARLIER / "export.json").read_bytes()


async def test_the_files_add_nothing_to_its_export(plain):
    for dataset in (plain.dataset, "a copy"):
        await upload(plain, EXPORT, dataset=dataset)
        for _ in range(2):
            for name, content in FILES.items():
                assert await added(plain, content, name, dataset=dataset) == {}, name


async def test_its_thread_is_continued_without_what_was_erased(plain):
    await upload(plain, EXPORT)
    await erase_message(plain, "How are bees kept?")
    assert await added(plain, chatgpt("Hello", "How are bees kept?", "Bye")) == {"messages": 1}
    assert ["Hello", "Bye"] in await conversations(plain)


async def test_a_file_adds_nothing_to_its_database(new_database, shell):
    [release] = [folder for folder in RELEASES if folder.name == "e08afe2"]
    url = await new_database(migrated=False)
    await load_dump(url, release)
    await asyncio.to_thread(shell.run, "migrate", DATABASE_URL=url)
    async with running_service(url, workers=False, embedder="none") as service:
        api = Client(service, None, read(release, "answers")["tokens"]["key"])
        api.dataset = "org/zoë"
        line = {"role": "user", "content": "I keep goats", "createdAt": "2024-02-01"}
        assert await added(api, line) == {}
        await erase_message(api, "I keep goats")
        assert await added(api, line) == {}
