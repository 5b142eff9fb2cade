import asyncio
import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime

from playwright.async_api import expect

from tests.support.service import working


def facts(screen):
    return screen.page.get_by_role("list", name="Facts").get_by_role("link")


async def test_the_first_five_minutes(screen, api):
    await screen.visit("")
    await screen.sees("Nothing is remembered here yet.")
    await screen.click("Create a key")
    await screen.lacks("YOUR_KEY")
    for language, command in (("curl", ["sh", "-c"]), ("Python", [sys.executable, "-c"])):
        await screen.field("Snippet for").select_option(language)
        code = await screen.page.locator("pre").last.inner_text()
        assert '["profile"]' in code
        environment = os.environ | {"PYTHONPATH": "sdk/python"}
        printed = await asyncio.to_thread(
            subprocess.check_output, [*command, code], env=environment
        )
        assert b"I keep bees" in printed.partition(b"# EXCERPTS")[2]

    chooser = screen.page.locator("input[type=file]")
    screen.expected.append("status of 400")
    for rows, outcome in (
        (b"robot,hello", "robot"),
        (b"user,hello", "Imported 1 thread, 1 message"),
    ):
        file = {"name": "ben.csv", "mimeType": "text/csv", "buffer": b"role,content\n" + rows}
        await chooser.set_input_files(file)
        await screen.sees(outcome)

    await screen.click("Load the sample")
    await screen.sees("Imported 5 threads, 20 messages")
    await api.flush("sample")
    await screen.click(f"See {len(await api.facts('sample'))} current facts")
    await expect(facts(screen).filter(has_text="user lives in oslo")).to_be_visible()
    await screen.click("Datasets")
    await expect(screen.page.locator("tbody a")).to_have_text(["sample", "ben", "ana"])


async def test_from_the_timeline_to_a_fact_s_words_and_what_replaced_it(screen, api):
    await api.tell("Hello there. I live in Porto. It rains a lot.", at="2022-01-10")
    await api.tell("I moved to Oslo", at="2024-01-10")
    await screen.tab("facts")
    await expect(facts(screen)).to_have_text(["user lives in oslo", "user lives in porto"])
    await screen.field("True then").fill("40")
    await expect(facts(screen)).to_have_text(["user lives in porto"])
    await screen.page.reload()
    await expect(facts(screen)).to_have_text(["user lives in porto"])
    await screen.field("Known then").fill("0")
    await screen.sees("No fact matches.")

    await screen.tab("facts")
    await screen.click("user lives in porto")
    await expect(screen.front.locator("mark").first).to_have_text(
        re.compile(r"^I live in Porto\.?$")
    )
    await screen.click("user lives in oslo")
    # A list waits for the dialog to change: Porto's marks these words too, as what ended it.
    await expect(screen.front.locator("mark")).to_have_text(["I moved to Oslo"])
    await screen.click("Correct")
    await screen.submit("Save", {"Object": "Bergen"})
    await screen.sees("It was written by hand")
    assert await api.triples() == ["user lives in bergen"]
    await screen.click("Delete")
    await screen.click("Delete")
    await screen.sees("deleted")
    assert "user lives in bergen" not in await api.triples()


async def test_the_graph_leads_to_facts_and_they_to_a_message_that_can_be_erased(screen, api):
    await api.tell("I live in Porto", "My sister Ana lives in Lisbon")
    await screen.tab("graph")
    await screen.page.locator("svg a", has_text="lisbon").locator("circle").click()
    await screen.sees("Around lisbon")
    await screen.click("ana lives in lisbon")
    await screen.click("Open the thread")
    await screen.click("Erase", screen.page.locator("li[aria-current=true]"))
    await screen.click("Erase")
    await screen.sees("1 message in 1 thread")
    assert await api.triples() == ["user lives in porto"]


async def test_the_inspector_shows_the_block_its_scores_and_what_was_left_out(screen, api):
    await api.tell("I keep bees", *(f"The bees in hive {n} were calm today" for n in range(12)))
    await screen.tab("recall")
    await screen.field("Token budget").fill("120")
    await screen.field("Query").fill("bees")
    await screen.field("Query").press("Enter")
    given = await api.recall("bees", maxTokens=120)
    await screen.sees(f"{given['tokenCount']} of 120 tokens")
    assert await screen.page.locator("pre").first.text_content() == given["context"]
    candidates = screen.page.get_by_role("table", name="Candidates")
    for part in ("used", "left out", re.compile(r"\d\.\d{3}")):
        await expect(candidates).to_contain_text(part)
    await expect(screen.page.get_by_role("region", name="Recent recalls")).to_contain_text("bees")


async def test_notes_are_pinned_promoted_and_pruned_after_a_preview(screen, api):
    for word in ("pinned", "promoted", "stale"):
        await api.note(f"The {word} one", scope="session", scopeId=api.dataset)
    await screen.tab("notes", scope="session")
    await screen.click("Pin", screen.page.locator("article", has_text="The pinned one"))
    await screen.click("Promote", screen.page.locator("article", has_text="The promoted one"))
    await screen.field("Scope").select_option("long_term")
    await screen.click("Promote")
    await screen.sees("Long-term (1)")
    await screen.lacks("The promoted one")
    await api.service.sql(
        "UPDATE notes SET updated_at = :old, last_seen_at = :old WHERE scope_id = :id",
        old=datetime(2020, 1, 1, tzinfo=UTC),
        id=api.dataset,
    )
    await screen.click("Preview a prune")
    await expect(screen.front.get_by_role("listitem")).to_have_text(["The stale one"])
    assert len((await api.export())["notes"]) == 3
    await screen.click("Erase 1 note")
    await expect(screen.page.locator("article p")).to_have_text(["The pinned one"])


async def test_pages_turn_both_ways_and_each_has_a_link(screen, api):
    thread = await api.thread()
    batch = {"messages": [{"role": "assistant", "content": f"turn {n}."} for n in range(1, 61)]}
    await api.call("POST", working(thread, "/messages/batch"), batch, 201)
    for number in range(25):
        await api.note(f"item {number}.")
    for place, first, last in (
        ("threads", "turn 1.", "turn 60."),
        ("notes", "item 24.", "item 0."),
    ):
        await screen.tab(place, thread=thread)
        await screen.click("Next")
        await screen.sees(last)
        await screen.page.reload()
        await screen.sees(last)
        await screen.lacks(first)
        await screen.click("Previous")
        await screen.sees(first)


async def test_a_dataset_is_exported_and_erased_only_after_its_name_is_typed(screen, api):
    api.dataset = "a/b ?&#%"
    await api.tell("I keep bees")
    await screen.tab("data")
    await screen.click("Export")
    exported = json.loads(await screen.download("Download"))
    assert exported["threads"] == (await api.export())["threads"]
    await screen.click("Erase dataset")
    label = f"Type “{api.dataset}” to confirm"
    await screen.submit("Erase for good", {label: "something else"})
    await screen.sees("The name does not match.")
    assert await api.facts()
    await screen.submit("Erase for good", {label: api.dataset})
    await screen.sees("None yet.")
    assert await api.found("bees") == []


async def test_the_playground_does_all_but_reply_without_a_key(screen):
    await screen.visit("playground")
    await screen.field("Message").fill("I moved to Oslo last week")
    await screen.field("Message").press("Enter")
    await screen.sees("this is what one would be given")
    await screen.click("End thread")
    await expect(facts(screen)).to_have_text(["user lives in oslo"])
    await screen.click("Recall")
    await screen.field("Query").fill("Where do I live?")
    await screen.field("Query").press("Enter")
    await screen.sees("lives in oslo  (valid:")
    await screen.click("Episodes")
    await expect(screen.page.locator("article")).to_contain_text("completed")
    await screen.click("Requests")
    await screen.sees("POST /v1/memory/recall")


async def test_the_playground_replies_with_a_model(open_screen, gemini):
    screen = await open_screen(gemini)
    await screen.visit("playground")
    await screen.sees("Reply with gemini")
    await screen.submit("Send", {"Message": "I keep bees"})
    await expect(screen.page.get_by_role("log")).to_contain_text("A reply from the model.")
