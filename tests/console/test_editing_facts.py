"""Facts as an operator finds, adds and changes them, and the pages that show them."""

from playwright.async_api import expect


def facts(screen):
    return screen.page.get_by_role("list", name="Facts").get_by_role("link")


def block(screen):
    return screen.page.get_by_role("figure", name="Context block").locator("pre")


async def test_the_block_follows_a_correction_and_a_deletion_made_beside_it(screen, api):
    await api.write_fact("lives in", "Porto")
    await api.write_fact("keeps", "bees")
    await screen.tab("recall")
    await screen.field("Query").press("Enter")
    await screen.click("The user lives in Porto.")
    await screen.click("Correct")
    await screen.submit("Save", {"Object": "Bergen"})
    await expect(screen.page.locator("pre", has_text="Bergen").first).to_be_attached()
    await screen.click("Close")
    await expect(block(screen)).not_to_contain_text("Porto")
    await screen.click("The user keeps bees.")
    await screen.click("Delete")
    await screen.click("Delete")
    await screen.sees("deleted")
    await screen.click("Close")
    await expect(block(screen)).to_contain_text("Bergen")
    await expect(block(screen)).not_to_contain_text("bees")
    await expect(screen.page.get_by_role("table", name="Candidates")).not_to_contain_text("bees")
    recent = screen.page.get_by_role("region", name="Recent recalls")
    await expect(recent.locator("details")).to_have_count(3)
    await expect(recent).to_contain_text("user keeps bees since deleted or corrected")


async def test_a_blank_query_gives_the_block_that_the_api_does(screen, api):
    await api.write_fact("is named", "Ana", validAt="2001-01-01")
    await api.write_fact("is allergic to", "peanuts", validAt="2002-01-01")
    for number in range(20):
        await api.write_fact("collects", f"thing {number}")
    await api.flush()
    await screen.tab("recall")
    await screen.field("Token budget").fill("")
    await screen.field("Query").press("Enter")
    assert await block(screen).text_content() == await api.block()
    await screen.sees("it ranked below the limit")


async def test_true_then_reaches_today(screen, api):
    await api.write_fact("visited", "Lima", validAt="2019-01-01", validUntil="2024-01-01")
    await api.write_fact("lives in", "Porto", validAt="2020-01-01")
    await screen.tab("facts")
    await screen.field("True then").fill("500")
    await expect(facts(screen)).to_have_text(["The user lives in Porto."])


async def test_an_ended_fact_shows_its_ending_and_a_superseded_one_is_deleted(screen, api):
    await api.tell("I work at Acme", "I live in Porto", at="2020-01-01")
    await api.tell("I no longer work at Acme", "I moved to Oslo", at="2022-01-01")
    await screen.tab("facts")
    for name, words in (
        ("The user works at Acme.", ["I work at Acme", "I no longer work at Acme"]),
        ("The user lives in Porto.", ["I live in Porto", "I moved to Oslo"]),
    ):
        await screen.page.keyboard.press("Escape")
        await screen.click(name, screen.page.get_by_role("list", name="Facts"))
        await screen.sees("What ended it")
        await expect(screen.front.locator("mark")).to_have_text(words)
    await screen.click("Delete")
    await screen.click("Delete")
    await expect(screen.front.locator(".badge").first).to_have_text("deleted")
    assert await api.triples(validAt="2021-01-01") == ["user works at acme"]


async def test_an_added_fact_reaches_the_graph_and_is_found_by_part_of_a_word(screen, api):
    await screen.tab("facts")
    await screen.click("Add a fact")
    await screen.submit("Add", {"Predicate": "knows", "Object": "Bartholomew"})
    await screen.click("Add a fact")
    await screen.front.get_by_label("linked in the graph").uncheck()
    await screen.submit("Add", {"Predicate": "has locker", "Object": "B-12"})
    await expect(facts(screen)).to_have_count(2)
    await screen.field("Search facts").fill("tholo")
    await expect(facts(screen)).to_have_text(["The user knows Bartholomew."])
    await screen.click("Entities")
    await expect(screen.page.locator("svg a text")).to_have_text(["bartholomew", "user"])


async def test_a_thread_goes_by_its_name_or_its_first_words(screen, api):
    await api.add(await api.thread(metadata={"name": "Trip planning"}), "hello")
    await api.chat("A: How can I help?", "Where do bees sleep?")
    await screen.tab("threads")
    titles = ["“Where do bees sleep?”", "Trip planning"]
    await expect(screen.page.locator("tbody a")).to_have_text(titles)
    await screen.click(titles[0])
    await expect(screen.page.get_by_role("heading", level=2)).to_have_text(titles[0])


async def test_open_pages_show_what_arrives(screen, api):
    await api.write_fact("keeps", "bees")
    await api.flush()
    for tab, before, after, write in (
        ("facts", "keeps bees", "keeps goats", lambda: api.write_fact("keeps", "goats")),
        ("notes", "No notes here", "Mind the gap", lambda: api.note("Mind the gap")),
        ("profile", "Who the user is", "Oslo", lambda: api.write_fact("lives in", "Oslo")),
    ):
        await screen.tab(tab)
        await screen.sees(before)
        await write()
        await screen.sees(after)
