import asyncio
import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta

from playwright.async_api import expect

from tests.support.service import working
from tests.support.stand_in import digest, fact, google_error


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
    await expect(facts(screen).filter(has_text="The user lives in Oslo.")).to_be_visible()
    await screen.click("Datasets")
    await expect(screen.page.locator("tbody a")).to_have_text(["sample", "ben", "ana"])


async def test_from_the_timeline_to_a_fact_s_words_and_what_replaced_it(screen, api):
    await api.tell("Hello there. I live in Porto. It rains a lot.", at="2022-01-10")
    await api.tell("I moved to Oslo", at="2024-01-10")
    await screen.tab("facts")
    await expect(facts(screen)).to_have_text(
        ["The user lives in Oslo.", "The user lives in Porto."]
    )
    await screen.field("True then").fill("40")
    await expect(facts(screen)).to_have_text(["The user lives in Porto."])
    await screen.page.reload()
    await expect(facts(screen)).to_have_text(["The user lives in Porto."])
    await screen.field("Known then").fill("0")
    await screen.sees("No fact matches.")

    await screen.tab("facts")
    await screen.click("The user lives in Porto.")
    await expect(screen.front.locator("mark").first).to_have_text(
        re.compile(r"^I live in Porto\.?$")
    )
    await screen.click("The user lives in Oslo.")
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


async def test_the_graph_leads_to_a_message_whose_erasure_names_the_facts_that_go(screen, api):
    await api.tell("I live in Porto", at="2020-01-01")
    await api.tell("My sister Ana lives in Lisbon. I moved to Oslo.")
    await screen.tab("graph")
    await screen.page.locator("svg a", has_text="lisbon").locator("circle").click()
    await screen.sees("Around lisbon")
    await screen.click("Ana lives in Lisbon.")
    await screen.click("Open the thread")
    before, held = await api.export(), sorted(f["statement"] for f in await api.facts())
    await screen.click("Erase", screen.page.locator("li[aria-current=true]"))
    listed = screen.front.get_by_role("listitem")
    await expect(listed).to_have_text([*held, "The user lives in Porto."])
    await screen.sees("1 fact becomes current without it")
    assert await api.export() == before

    await api.write_fact("lives in", "Oslo")
    await screen.click("Erase")
    await screen.sees("Nothing was erased, because the facts have changed")
    await expect(listed).to_have_text([each for each in held if "Oslo" not in each])
    await screen.click("Erase")
    await screen.sees("1 message in 2 threads")
    assert await api.triples() == ["user lives in oslo"]

    await screen.click("All threads")
    await screen.click("“I live in Porto”")
    await screen.click("Erase thread")
    await screen.sees("1 past or future fact goes with it")
    await expect(listed).to_have_text(["The user lives in Porto."])
    # The page may have been asking for the thread at the moment of its erasure.
    screen.expected.append("status of 404")
    await screen.click("Erase")
    await screen.sees("0 messages in 1 thread")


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
    recent = screen.page.get_by_role("region", name="Recent recalls")
    await expect(recent).to_contain_text("bees")

    await screen.click("The user keeps bees.", candidates)
    await screen.click("Close")
    await screen.submit("Recall", {"Token budget": "1"}, within=screen.page.locator("form"))
    await screen.sees("Nothing fitted in 1 token.")
    await screen.page.evaluate("history.go(-2)")
    await screen.sees("of 120 tokens")
    await expect(screen.field("Token budget")).to_have_value("120")

    await candidates.get_by_role("link", name="hive 7").click()
    await expect(screen.page.locator("li[aria-current=true]")).to_contain_text("hive 7")


async def test_notes_are_pinned_promoted_and_pruned_after_a_preview(screen, api):
    for word in ("pinned", "promoted", "stale"):
        await api.note(f"The {word} one", scope="session", scopeId=api.dataset)
    await api.note("Of another scope", scope="project", scopeId=api.dataset)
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
    await screen.sees("It looks at session notes.")
    assert len((await api.export())["notes"]) == 4
    await screen.click("Erase 1 note")
    await expect(screen.page.locator("article p")).to_have_text(["The pinned one"])
    assert len((await api.export())["notes"]) == 3

    await api.note("I keep bees", extractFacts=True)
    await api.flush()
    await screen.tab("recall", ask=json.dumps({"query": "bees", "include": ["explain", "notes"]}))
    await screen.page.get_by_role("table").get_by_role("link", name="I keep bees").click()
    await expect(screen.page.locator("article p")).to_have_text(["I keep bees"])
    await screen.click("Erase")
    await expect(screen.front.get_by_role("listitem")).to_have_text(["The user keeps bees."])
    screen.expected.append("status of 404")
    await screen.click("Erase")
    await expect(screen.page.locator("article")).to_have_count(3)


async def test_pages_turn_both_ways_and_a_thread_is_searched_and_jumped_in(screen, api):
    thread = await api.thread()
    days = {n: datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=n - 1) for n in range(1, 61)}
    batch = {
        "messages": [
            {"role": "assistant", "content": f"turn {n}.", "createdAt": day.isoformat()}
            for n, day in days.items()
        ]
    }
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

    shown = screen.page.get_by_role("list", name="Messages").locator(".text")
    sought = screen.page.locator("li[aria-current=true] .text")
    await screen.tab("threads", thread=thread)
    await screen.click("Latest")
    await expect(shown).to_have_text([f"turn {n}." for n in range(11, 61)])
    await screen.field("Search messages").fill("URN 57")
    await expect(shown).to_have_text(["turn 57."])
    await screen.click("Show in the thread")
    await expect(sought).to_have_text("turn 57.")
    await expect(shown).to_have_count(6)
    await screen.submit("Go", {"Go to a day": "2024-02-02"})
    await expect(sought).to_have_text("turn 33.")
    await screen.submit("Go", {"Go to a day": "2025-01-01"})
    await screen.sees("Nothing was said on or after that day.")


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
    await expect(facts(screen)).to_have_text(["The user lives in Oslo."])
    await screen.click("Recall")
    await screen.field("Query").fill("Where do I live?")
    await screen.field("Query").press("Enter")
    await screen.sees("lives in Oslo.  (valid:")
    await screen.click("Episodes")
    await expect(screen.page.locator("article")).to_contain_text("completed")
    await screen.click("Requests")
    await screen.sees("POST /v1/memory/recall")
    await screen.submit("Send", {"Message": "It rains here"})
    await expect(screen.page.get_by_role("log")).to_contain_text("It rains here")
    await screen.click("End thread")
    await screen.click("Episodes")
    await expect(screen.page.locator("article")).to_have_count(2)
    await screen.click("1 message")
    await expect(screen.page.locator("li[aria-current=true]")).to_contain_text("It rains here")


async def test_a_playground_turn_that_gets_no_reply_is_not_sent_again(gemini, model, open_screen):
    screen, replying = await open_screen(gemini), asyncio.Event()
    screen.expected.append("502")
    model.scripts["text"] = [(replying, google_error(400, "INVALID_ARGUMENT", "No."))]
    await screen.visit("playground")
    await screen.sees("Reply with gemini")
    for message in ("Hello?", "Anyone?"):
        await screen.submit("Send", {"Message": message})
    replying.set()
    await screen.sees("The message was stored, but got no reply.")
    await expect(screen.field("Message")).to_have_value("Anyone?")
    await screen.click("Send")
    said = screen.page.get_by_role("log").locator(".text")
    await expect(said).to_have_text(["Hello?", "Anyone?", "A reply from the model."])

    sending = await screen.hold("**/chat")
    await screen.submit("Send", {"Message": "Lost on the way"})
    await (await sending.get()).fulfill(status=502, body="Bad Gateway")
    await screen.sees("The server answered 502.")
    await expect(screen.field("Message")).to_have_value("Lost on the way")


async def test_the_playground_replies_with_a_model_and_its_facts_can_be_removed(
    gemini, model, open_screen
):
    screen, replying = await open_screen(gemini), asyncio.Event()
    model.scripts["text"] = [(replying, "Noted.")]
    model.scripts["digest"] = [
        digest(
            fact("keeps", "bees", "I keep bees"),
            fact("is allergic to", "nuts", "I am allergic to nuts"),
        )
    ]
    await screen.visit("playground")
    await screen.sees("Reply with gemini")
    first, reply = "I keep bees. I am allergic to nuts.", "A reply from the model."
    for message in (first, "Hello?", "Anyone?"):
        await screen.submit("Send", {"Message": message})
    replying.set()
    said = screen.page.get_by_role("log").locator(".text")
    await expect(said).to_have_text([first, "Noted.", "Hello?", reply, "Anyone?", reply])
    await screen.click("End thread")
    await screen.click("The user keeps bees.")
    await screen.click("Delete", screen.page.get_by_role("dialog"))
    await expect(screen.page.locator("dialog[open]")).to_have_count(2)
    await screen.click("Delete")
    await screen.sees("deleted")
    await screen.click("Open the thread")
    await screen.click("Erase", screen.page.locator("li[aria-current=true]"))
    await expect(screen.front.get_by_role("listitem")).to_have_text(
        ["The user is allergic to nuts."]
    )
    await screen.click("Erase")
    await screen.sees("0 current facts")
