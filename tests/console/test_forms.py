"""What forms take, what they say when they refuse, and what they keep."""

import re

from playwright.async_api import expect

from tests.support.service import PASSWORD

INTERNAL = re.compile(r"[a-z][A-Z]|\w\.\w|_|\d{9}")


async def test_a_project_s_name_is_neither_blank_nor_like_another_s(screen, api):
    name = f"Hive {api.dataset}"
    await api.service.operator("PATCH", api.dashboard, {"name": name})
    await screen.visit("/projects")
    await screen.sees(name)
    await screen.click("New project")
    for typed, refusal in (("  ", "Name: is blank"), (f" {name.upper()} ", "already a project")):
        await screen.submit("Create", {"Name": typed})
        await screen.sees(refusal)
    await screen.submit("Create", {"Name": f" {name} 2 "})
    await screen.sees("Nothing is remembered here yet.")
    projects = (await api.service.operator("GET", "/dashboard/projects"))["projects"]
    assert projects[-1]["name"] == f"{name} 2"


async def test_projects_that_the_api_named_alike_are_told_apart(screen, api):
    names = (api.dataset, f"{api.dataset} ", " ")
    made = [
        await api.service.operator("POST", "/dashboard/projects", {"name": n}, 201) for n in names
    ]
    one, other, blank = (each["project"]["id"] for each in made)
    await screen.visit("/users")
    await screen.click("Add user")
    for label in (f"{api.dataset} ({one[:8]})", f"Unnamed ({blank[:8]})"):
        await expect(screen.field(f"Role in {label}")).to_be_visible()
    await screen.field(f"Role in {api.dataset} ({other[:8]})").select_option(label="Viewer: reads")
    await screen.submit("Add", {"Username": f" {api.dataset} ", "Password": f" {PASSWORD} "})
    await screen.sees(f"viewer of {api.dataset} ({other[:8]})")
    user = (await api.service.log_in(api.dataset, f" {PASSWORD} ")).json()["user"]
    assert (user["username"], user["memberships"][0]["projectId"]) == (api.dataset, other)


async def test_a_dataset_s_name_loses_stray_spaces_and_one_in_use_is_asked_about(screen, api):
    await api.thread(dataset="me ")
    await screen.visit("")
    await screen.field("Into the dataset").fill("me ")
    await screen.page.locator("input[type=file]").set_input_files(csv("a.csv", "hello"))
    await screen.sees("Imported 1 thread")

    await screen.field("Into the dataset").fill("")
    exports = [csv("me.csv", "I am Ben"), csv("chats.csv", "I am Cy"), csv("chats.csv", "I am Di")]
    await screen.page.locator("input[type=file]").set_input_files(exports)
    await screen.sees("“me” already has 1 thread")
    await screen.sees("“chats” gets another of these files too")
    await screen.field("Dataset for chats.csv").last.fill("me")
    await screen.click("Import")
    await screen.sees("That name is in use too")
    await screen.field("Dataset for chats.csv").last.fill("di")
    await screen.click("Import")
    await screen.sees("into “di”")
    await screen.click("Datasets")
    await expect(screen.page.locator("tbody a")).to_have_text(["di", "chats", "me", "me␣"])
    assert [len((await api.export(name))["threads"]) for name in ("me", "chats", "di")] == [2, 1, 1]
    await screen.click("API keys")
    await screen.click("New key")
    await screen.submit("Create", {"Name": "app", "Only this dataset": " me "})
    await screen.sees("only “me”")


def csv(name, text, role="user"):
    return {"name": name, "mimeType": "text/csv", "buffer": f"role,content\n{role},{text}".encode()}


async def test_several_files_are_imported_in_turn_each_with_its_result(screen, api):
    screen.expected.append("status of 400")
    await screen.tab("data")
    files = [csv("a.csv", "I keep bees"), csv("b.csv", "beep", "robot"), csv("c.csv", "I row")]
    await screen.page.locator("input[type=file]").set_input_files(files)
    await expect(screen.page.get_by_role("list", name="Imports").locator("li")).to_contain_text(
        [re.compile(p) for p in ("a.csv.*Imported 1 thread", "b.csv.*robot", "c.csv.*Imported")]
    )
    assert len((await api.export())["threads"]) == 2


async def test_a_refusal_speaks_in_the_form_s_words(screen, api):
    screen.expected.append("status of 4")
    alert = screen.page.get_by_role("alert")

    async def refused_with(text):
        await expect(alert).to_contain_text(text)
        assert not INTERNAL.search(await alert.inner_text())

    await screen.tab("facts")
    await screen.click("Add a fact")
    dates = {"True from": "2024-01-01", "True until": "2020-01-01"}
    await screen.submit("Add", {"Predicate": "likes", "Object": "figs"} | dates)
    await refused_with("True until: must not be earlier than “True from”")

    await api.configure(notes={"maxChars": 3})
    await screen.tab("notes")
    await screen.click("Add a note")
    await screen.submit("Add", {"Note": "Too long"})
    await refused_with("“Longest note”")

    await screen.visit("keys")
    await screen.click("New key")
    await screen.submit("Create", {"Name": "late", "Expires": "2001-01-01T00:00"})
    await refused_with("Expires: must be in the future")

    await screen.visit("settings")
    await screen.field("Refuse these patterns").fill("fine\n(")
    await screen.click("Save", screen.page.get_by_role("region", name="Notes"))
    await expect(alert).to_contain_text("Refuse these patterns, number 2:")


async def test_the_limits_of_a_number_are_the_server_s_in_the_form_s_units(screen):
    await screen.visit("settings")
    await screen.sees("Retention")
    for end in ("min", "max"):
        for title in ("Episodes", "Facts", "Notes"):
            section = screen.page.get_by_role("region", name=title)
            for field in await section.locator("input[type=number]").all():
                await field.fill(await field.get_attribute(end))
            await screen.click("Save", section)
            await expect(section).to_contain_text("Saved.")


async def test_a_save_says_what_it_did_until_the_next_edit(screen, api):
    async def save(outcome):
        await screen.click("Save", screen.page.get_by_role("region", name="Facts"))
        await screen.sees(outcome)

    facts, anchors = screen.field("Facts in the block"), screen.field("Anchor entities")
    await screen.visit("settings")
    await save("There was no change to save.")
    await facts.fill("4")
    await screen.lacks("no change")
    await anchors.fill("9")
    await api.configure(semantic={"factsInContext": 5})
    await save(
        "Nothing was saved. Changed elsewhere since this page was opened: Facts in the block: 5"
    )
    await expect(facts).to_have_value("5")
    await save("Saved.")
    stored = (await api.configure())["settings"]["semantic"]
    assert (stored["factsInContext"], stored["anchorVectorTopK"]) == (5, 9)
    await screen.field("Extract and recall facts").uncheck()
    await screen.lacks("Saved.")


async def test_messages_typed_during_a_send_follow_it_and_failed_ones_come_back(screen, api):
    async def send_at_once(*messages):
        for message in messages:
            await box.fill(message)
            await box.press("Enter")

    screen.expected.append("ERR_FAILED")
    creating = await screen.hold("**/v1/threads")
    await screen.visit("playground")
    box = screen.field("Message")
    await send_at_once("first", "second", "third")
    await box.fill("fourth")
    await (await creating.get()).continue_()
    log = screen.page.get_by_role("log")
    await expect(log.locator(".text")).to_have_text(["first", "second", "third"])
    await expect(box).to_have_value("fourth")

    sending = await screen.hold("**/messages")
    await send_at_once("fourth", "fifth")
    await box.fill("sixth")
    await (await sending.get()).abort()
    await expect(box).to_have_value("fourth\nfifth\nsixth")
    await screen.sees("The server cannot be reached.")

    await screen.click("New thread")
    start = screen.front.get_by_role("button", name="Start")
    await start.dblclick()
    await start.press("Enter")
    await expect(screen.front.get_by_role("button", name="Cancel")).to_be_disabled()
    for _ in range(2):
        await screen.page.keyboard.press("Escape")
    await expect(start).to_be_visible()
    await (await creating.get()).continue_()
    await expect(
        screen.page.get_by_role("table", name="Conversations").locator("tbody tr")
    ).to_have_count(2)
    assert (creating.qsize(), sending.qsize()) == (0, 0)


async def test_the_playground_leads_back_to_an_earlier_conversation(screen, api):
    await api.tell("Not said in the playground")
    log = screen.page.get_by_role("log")
    for text in ("I keep bees", "I keep goats"):
        await screen.visit("playground")
        await screen.submit("Send", {"Message": text})
        await expect(log).to_contain_text(text)
    await screen.click("“I keep bees”")
    await expect(log).to_contain_text("I keep bees")
    await screen.submit("Send", {"Message": "And hens"})
    await expect(log.locator(".text")).to_have_text(["I keep bees", "And hens"])
    await screen.lacks("Not said in the playground")


async def test_a_prune_shows_its_facts_and_erases_nothing_that_it_did_not_show(screen, api):
    first, second = await api.note("I live in Porto", extractFacts=True), await api.note("Later")
    await api.flush()
    await api.age_note(first)
    screen.expected.append("status of 409")
    await screen.tab("notes")
    await screen.click("Preview a prune")
    listed = screen.front.get_by_role("listitem")
    await expect(listed).to_have_text(["I live in Porto", "The user lives in Porto."])
    await api.age_note(second)
    await screen.click("Erase 1 note")
    await screen.sees("Nothing was pruned")
    assert len((await api.export())["notes"]) == 2
    await screen.click("Erase 2 notes")
    await screen.sees("No notes here")


async def test_an_import_s_errors_name_no_flag_and_its_threads_keep_their_names(screen):
    screen.expected.append("status of 400")
    contents = {
        "cat.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)),
        "manual.pdf": b"%PDF-1.4\n" + bytes(range(256)),
        "dates.csv": b"role,content,date\nuser,hello,01/02/2024",
        "old.csv": "role,content\nuser,café crème".encode("cp1252"),
        "named.csv": b"conversation,role,content\nTrip planning,user,hello",
    }
    files = [{"name": name, "mimeType": "", "buffer": data} for name, data in contents.items()]
    await screen.tab("data")
    await screen.page.locator("input[type=file]").set_input_files(files)
    results = screen.page.get_by_role("list", name="Imports")
    await expect(results.locator("li").last).to_contain_text("Imported 1 thread")
    await expect(results.locator("li").first).to_contain_text("cat.png is not a text file")
    await expect(results.locator("li").nth(1)).to_contain_text("Documents tab")
    await expect(results).to_contain_text("date order")
    await expect(results).not_to_contain_text("--")
    await screen.click("Threads")
    await screen.sees("Trip planning")
