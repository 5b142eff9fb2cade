import re
from base64 import b64encode
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect
from sqlalchemy import text

from tests.support.handbook import EDITED, HANDBOOK, names, passages, put, sections
from tests.support.service import eventually

PRICES = """\
# Prices

Each plan has a <b>price</b>:

| Plan | Price |
|---|---|
| Pro \\| Team | 20 |

```
if paid:
    | not | a table |
```
"""


@pytest.fixture
async def api(bare_service):
    return await bare_service.project()


def file(name, content):
    content = content.encode() if isinstance(content, str) else content
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


async def printed(page, *sheets):
    await page.goto("about:blank")
    await page.set_content(
        "".join(f"<div style='break-after: page'>{each}</div>" for each in sheets)
    )
    return await page.pdf()


@asynccontextmanager
async def writes_held(api, document_id):
    """Gives a check of whether a write is waiting. By the end of the block it has finished."""
    lock = f"SELECT 1 FROM documents WHERE id = '{document_id}' FOR UPDATE"
    async with api.service.runtime.db.write() as session:
        await session.execute(text(lock))
        holder = await session.scalar(text("SELECT pg_backend_pid()"))
        waiting = "SELECT pid FROM pg_stat_activity WHERE :holder = ANY(pg_blocking_pids(pid))"
        yield lambda: api.service.sql(waiting, holder=holder)
    await api.service.sql(lock)


async def test_dropped_files_each_have_an_outcome_and_can_be_read(screen, api):
    screen.expected.append("status of 400")
    api.dataset = "help/desk $&"
    photo = await screen.page.screenshot()
    scan = f"<img width=600 src='data:image/png;base64,{b64encode(photo).decode()}'>"
    manual = await printed(screen.page, "Unpack the hive. " * 25, scan, "Light the smoker. " * 25)
    await screen.visit("datasets")
    await screen.click("Add documents")
    await screen.submit("Continue", {"To the dataset": api.dataset})
    await screen.front.get_by_text("Folder and metadata").click()
    await screen.field("Folder").fill("/100% new?/")
    await screen.field("Metadata").fill("{team: billing}")
    chooser = screen.page.locator("input[type=file]")
    await chooser.set_input_files(file("early.md", PRICES))
    await screen.sees("Metadata: is not valid JSON")
    await screen.field("Metadata").fill('{"team": "billing"}')
    files = {"prices.md": PRICES, "broken.pdf": manual[:200], "manual.pdf": manual}
    twin = file("prices.md", "Another")
    await chooser.set_input_files([*(file(*each) for each in files.items()), twin])
    outcomes = ("Added, in 1 passage", "damaged", "Added.*[Pp]age 2", "Another of these files")
    uploads = screen.page.get_by_role("list", name="Uploads").locator("> li")
    await expect(uploads).to_have_text([re.compile(outcome) for outcome in outcomes])
    await screen.sees("2 documents")
    stored = ["100% new?/manual.pdf", "100% new?/prices.md"]
    assert await names(api, where='{"team": "billing"}') == stored

    await screen.click(stored[1])
    shown = screen.page.get_by_role("list", name="Passages")
    await expect(shown.get_by_role("cell")).to_have_text(["Pro | Team", "20"])
    assert await shown.locator("pre").text_content() == "if paid:\n    | not | a table |"
    await screen.click("All documents")
    await screen.click(stored[0])
    await screen.sees("page 1")
    await screen.field("Go to page").fill("2")
    await expect(shown).to_have_text(re.compile("^page 3Light the smoker"))
    await screen.field("Go to page").fill("4")
    await screen.sees("No passage begins on or after")

    await screen.click("All documents")
    await expect(uploads).to_have_count(4)
    held = await screen.hold("**/documents/late*")
    await chooser.set_input_files([file(f"late {n}.md", " ") for n in range(3)])
    first = await held.get()
    await screen.click("Notes")
    await first.continue_()
    await screen.sees("The upload of late 0.md failed")
    await held.get()
    screen.expected.append("beforeunload dialog")
    await screen.page.reload()
    await screen.click("See why")
    outcomes = ("has no text", "may not be stored", "was not sent")
    await expect(uploads).to_have_text([re.compile(outcome) for outcome in outcomes])
    await screen.lacks("See why")


async def test_a_document_is_paged_replaced_and_erased_but_not_by_a_viewer(
    screen, open_screen, api
):
    screen.expected += ["status of 400", "status of 404", "status of 409"]
    saved = await put(api, body=HANDBOOK + sections(60), metadata={"team": "billing"})
    await screen.tab("documents", document="handbook.md")
    await screen.sees("Handbook > Refunds > Pro plan")
    await screen.click("Next")
    await screen.sees("51–63 of 63")

    viewer = await open_screen(api, signed_in=False)
    await viewer.tab("documents")
    await viewer.sign_in((await api.operator_as("viewer"))["username"])
    for link, shown in (("Documents", "Markdown"), ("handbook.md", "30 days")):
        await viewer.click(link)
        await viewer.sees(shown)
        await expect(viewer.page.locator("main button:not(nav *), input[type=file]")).to_have_count(
            0
        )
    # Or it would go on asking for the document after that is erased.
    await viewer.leave()

    await screen.click("Replace")
    # Enough to make the server stop reading the connection while it has the body to deal with.
    await screen.field("New version").set_input_files(file("wrong.md", EDITED + " " * 300_000))
    async with writes_held(api, saved["document"]["documentId"]) as is_waiting:
        await screen.click("Replace")
        await eventually(is_waiting)
        async with screen.page.expect_event("requestfailed"):
            await screen.click("Cancel")

    await screen.click("Replace")
    for content, outcome in ((" ", "has no text"), (EDITED, "14 days")):
        assert "30 days" in (await passages(api))[0]["content"]
        await screen.field("New version").set_input_files(file("draft 2.md", content))
        await screen.click("Replace")
        await screen.sees(outcome)
    await screen.sees('{"team":"billing"}')
    await screen.click("Erase")
    await screen.click("Cancel")
    assert await names(api) == ["handbook.md"]
    await screen.click("Erase")
    await screen.click("Erase")
    await screen.sees("No documents here.")
    assert await names(api) == []


async def test_the_inspector_shares_filters_warns_and_follows_a_citation(screen, api):
    await put(api, body=sections(60) + EDITED, metadata={"live": True}, dataset="company, inc")
    await put(api, "old.md", dataset="company, inc")
    screen.expected.append("status of 400")
    await screen.tab("recall")
    await screen.field("Query").fill("money back")
    await screen.field("Shared datasets").fill("company, inc\ntypo")
    await screen.front.get_by_text("More options").click()
    await screen.field("Include documents").check()
    for where, outcome in (
        ("{live: true}", "Where: is not valid JSON"),
        ("[]", "Where: must be a JSON object"),
        ('{"live": {"is": true}}', "is not an operator"),
        ('{"live": true}', "14 days"),
    ):
        await screen.field("Where").fill(where)
        await screen.field("Query").press("Enter")
        await screen.sees(outcome)
    await screen.page.reload()
    await expect(screen.field("Where")).to_have_value('{"live":true}')
    await expect(screen.page.get_by_role("list", name="Warnings")).to_contain_text("typo")
    await screen.sees("From company, inc")
    await screen.lacks("30 days")
    cited = screen.page.get_by_role(
        "link", name="handbook.md > Handbook > Refunds > Pro plan", exact=True
    )
    candidate = screen.page.get_by_role("table").get_by_role("link", name="14 days")
    for link in (cited, candidate):
        await link.click()
        await expect(screen.page.locator("li[aria-current=true]")).to_contain_text("14 days")
        await screen.page.go_back()


async def test_a_key_is_made_with_shared_datasets(screen, api):
    screen.expected.append("status of 400")
    await put(api, dataset="handbook")
    await screen.visit("keys")
    await screen.click("New key")
    await screen.submit("Create", {"Name": "Ana", "Shared datasets": "handbook\n prices \n"})
    await screen.sees("is for a key that is bound to one dataset")
    await screen.submit("Create", {"Only this dataset": api.dataset})
    await screen.sees("Also reads “handbook”, “prices”")
    api.key = await screen.page.locator("pre").inner_text()
    assert "30 days" in await api.block("money back", sharedDatasets=["handbook"])
