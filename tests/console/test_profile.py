"""The profile's tab, and the profile in the inspector and the playground."""

import re

from playwright.async_api import expect

REQUEST, CONSTRAINT = "has a standing request", "has a constraint"
RECALL = "**/v1/memory/recall"
# Chromium does not report the body of a request that was cloned, as the playground's are.
WATCH_RECALLS = """{
    const send = fetch;
    window.fetch = (request, ...rest) => {
        if (request.url.endsWith("/v1/memory/recall")) window.lastRecall = request.clone().json();
        return send(request, ...rest);
    };
}"""


def section(screen, title):
    return screen.page.get_by_role("region", name=title)


def links(screen, title):
    return section(screen, title).get_by_role("link")


async def recall_sent_by(screen, button):
    async with screen.page.expect_response(RECALL) as reply:
        await screen.page.get_by_role("button", name=button, exact=True).click()
    assert (await reply.value).ok
    return await screen.page.evaluate("lastRecall")


async def test_each_item_has_its_section_its_date_and_a_way_to_its_source(screen, api):
    await api.write_fact("lives in", "Oslo", validAt="2024-01-10")
    await api.write_fact("likes", "jazz")
    await api.write_fact("is allergic to", "peanuts", subject="ana")
    await api.write_fact(REQUEST, "Be brief")
    await api.note("The gate sticks", pinned=True, scope="project", scopeId="farm")
    await api.note("Not pinned")
    await screen.visit("datasets")
    await screen.click(api.dataset)
    await expect(screen.page.locator(".tabs [aria-current=page]")).to_have_text("Facts")
    await screen.click("Profile")
    await expect(links(screen, "Who the user is")).to_have_text(["The user lives in Oslo."])
    await expect(section(screen, "Who the user is")).to_contain_text("since 10 Jan 2024")
    await expect(links(screen, "Constraints")).to_have_text(["Ana is allergic to peanuts."])
    await expect(links(screen, "Standing requests")).to_have_text(["Be brief"])
    notes = section(screen, "Pinned notes").get_by_role("listitem")
    await expect(notes).to_have_text([re.compile(r"The gate sticks\d+ \w+ \d{4}")])

    await screen.click("Be brief")
    await screen.sees("It was written by hand")
    await screen.click("Close")
    await screen.click("Project notes")
    await expect(screen.page.locator("article p")).to_have_text(["The gate sticks"])


async def test_an_empty_profile_says_how_it_fills_and_follows_each_change(screen, api):
    note = await api.note("The gate sticks", pinned=True)
    await screen.tab("profile")
    await screen.click("Unpin")
    await screen.sees("once it is pinned under Notes")
    assert not (await api.get(api.path("notes", f"/notes/{note['noteId']}")))["note"]["pinned"]
    await expect(screen.page.locator(".empty")).to_have_count(5)

    about = {"Predicate": "works at", "Object": "Acme"}
    for title, button, fields, shown in (
        ("Who the user is", "Add a fact", about, "The user works at Acme."),
        ("Constraints", "Add a constraint", {"Constraint": "No stairs"}, "No stairs"),
        ("Standing requests", "Add a request", {"Request": "Be brief"}, "Be brief"),
    ):
        await screen.click(button)
        await screen.submit("Add", fields)
        await expect(links(screen, title)).to_have_text([shown])

    await screen.lacks("not part of the profile")
    await screen.click("Add a fact")
    await screen.submit("Add", {"Predicate": "likes", "Object": "jazz"})
    await screen.sees(
        "“The user likes Jazz.” was saved under Facts, but it is not part of the profile"
    )

    await screen.click("Correct", section(screen, "Standing requests"))
    await screen.submit("Save", {"Object": "Use metric units"})
    await expect(links(screen, "Standing requests")).to_have_text(["Use metric units"])
    await expect(screen.page.get_by_role("dialog")).to_have_count(0)
    await screen.lacks("not part of the profile")
    await screen.click("Delete", section(screen, "Who the user is"))
    await screen.click("Delete")
    await screen.sees("once the user mentions them")
    assert await api.triples() == [
        f"user {CONSTRAINT} no stairs",
        f"user {REQUEST} use metric units",
        "user likes jazz",
    ]


async def test_the_tab_has_more_than_a_block_would_and_says_what_settings_hide(screen, api):
    for number in range(12):
        await api.note(f"Note {number}: {'a long story ' * 30}", pinned=True)
    assert len((await api.recall(include=["profile"]))["profile"]["notes"]) < 12
    await screen.tab("profile")
    await expect(section(screen, "Pinned notes").get_by_role("listitem")).to_have_count(12)
    await api.configure(semantic={"enabled": False}, notes={"retrieval": "off"})
    await screen.page.reload()
    await screen.sees("turn facts off")
    await screen.sees("keep notes out of recall")


async def test_the_inspector_offers_the_profile_and_sends_only_the_limits_set(screen, api):
    await api.write_fact(REQUEST, "Be brief")
    thread = await api.thread()
    await screen.run_on_load(WATCH_RECALLS)
    await screen.tab("recall")
    await screen.field("Query").fill("bees")
    plain = {"dataset": api.dataset, "query": "bees", "maxTokens": 1500, "rerank": False}
    assert await recall_sent_by(screen, "Recall") == plain | {"include": ["explain"]}

    await screen.field("Open with the profile").check()
    await screen.page.get_by_text("More options").click()
    await screen.field("Most notes").fill("2")
    await screen.field("Continues thread").fill(thread)
    await screen.field("Messages in the prompt").fill("0")
    more = {"include": ["explain", "profile"], "noteLimit": 2, "threadId": thread}
    assert await recall_sent_by(screen, "Recall") == plain | more | {"threadWindow": 0}
    await screen.page.reload()
    await expect(screen.field("Open with the profile")).to_be_checked()
    await expect(screen.page.locator("pre").first).to_contain_text("- Be brief")


async def test_the_playground_recalls_with_the_profile_and_its_thread(screen, api):
    await api.write_fact(REQUEST, "Be brief")
    thread = await api.thread()
    await screen.run_on_load(WATCH_RECALLS)
    await screen.visit("playground", dataset=api.dataset, thread=thread)
    common = {"dataset": api.dataset, "query": "bees", "maxTokens": 1500, "threadId": thread}
    prompt = screen.page.locator("pre")

    await screen.field("Message").fill("bees")
    sent = await recall_sent_by(screen, "Send")
    assert sent == common | {"include": ["profile"], "threadWindow": 1}
    await expect(prompt).to_contain_text("- Be brief")
    await screen.field("With the profile").uncheck()
    await screen.field("Message").fill("bees")
    assert await recall_sent_by(screen, "Send") == common | {"include": [], "threadWindow": 2}
    await expect(prompt).not_to_contain_text("- Be brief")

    await screen.click("Recall")
    await screen.field("Query").fill("bees")
    sent = await recall_sent_by(screen, "Recall")
    assert sent == common | {"include": ["explain", "profile"], "rerank": False}
