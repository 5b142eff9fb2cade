import re

from playwright.async_api import expect

from tests.support.service import PASSWORD


async def test_a_deep_link_survives_signing_in_and_signing_out_ends_the_login(open_screen, api):
    await api.tell("I keep bees")
    screen = await open_screen(api, signed_in=False)
    screen.expected.append("status of 401")
    await screen.tab("facts", fact=(await api.facts())[0]["factId"])
    await screen.sign_in(password="not the password")
    await expect(screen.page.get_by_role("alert")).to_be_visible()
    await screen.sign_in()
    await expect(screen.front.locator("mark")).to_have_text("I keep bees")
    [cookie] = await screen.page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")
    readable = "document.cookie + JSON.stringify([localStorage, sessionStorage])"
    assert "ms_" not in await screen.page.evaluate(readable)
    await screen.click("Close")
    await screen.click("Sign out")
    await screen.sees("Lost it?")
    await screen.page.context.add_cookies([cookie])
    await screen.page.reload()
    await screen.sees("Lost it?")


async def test_a_project_s_life_with_its_keys_and_settings(screen, api):
    await screen.visit("/projects")
    await screen.click("New project")
    await screen.submit("Create", {"Name": "Apiary"})
    await screen.sees("Nothing is remembered here yet.")
    api.dashboard = "/dashboard" + screen.page.url.removeprefix(api.service.url)

    await screen.click("API keys")
    await screen.click("New key")
    await screen.field("Read-only").check()
    await screen.submit("Create", {"Name": "reader"})
    await screen.sees("Reads all datasets")
    api.key = re.search(r"ms_[0-9a-f]{64}", await screen.front.inner_text())[0]
    await api.jobs()
    await api.call("POST", "/v1/threads", {}, 403)
    await screen.click("Revoke")
    await screen.click("Revoke")
    await screen.sees("revoked")
    await api.call("GET", "/v1/jobs", status=401)

    await screen.click("Settings")
    await screen.field("Facts in the block").fill("3")
    await screen.click("Save", screen.page.get_by_role("region", name="Facts"))
    await screen.sees("Saved.")
    stored = await api.service.operator("GET", f"{api.dashboard}/settings")
    assert stored["settings"]["semantic"]["factsInContext"] == 3

    await screen.click("Projects")
    await screen.click("Delete", screen.page.get_by_role("row").filter(has_text="Apiary"))
    await screen.submit("Delete for good", {"Type “Apiary” to confirm": "Apiary"})
    await expect(screen.page.get_by_role("link", name="Apiary")).to_have_count(0)
    await screen.click("Audit log")
    await screen.sees("delete project")


async def test_guidance_and_masking_are_set_and_cleared(screen, api):
    async def stored():
        reply = await api.service.operator("GET", f"{api.dashboard}/settings")
        names = ("remember", "neverRemember", "maskSecrets")
        return [reply["settings"]["semantic"][name] for name in names]

    async def save():
        await screen.click("Save", screen.page.get_by_role("region", name="Facts"))
        await screen.sees("Saved.")
        await screen.page.reload()

    await api.configure(semantic={"maskSecrets": True})
    await screen.visit("settings")
    await screen.field("What to remember").fill("Sizes\n<b>Brands</b>")
    await screen.field("What never to remember").fill("42")
    await screen.page.get_by_label("Mask credentials").uncheck()
    await save()
    assert await stored() == ["Sizes\n<b>Brands</b>", "42", False]
    await expect(screen.field("What to remember")).to_have_value("Sizes\n<b>Brands</b>")
    await screen.field("What to remember").fill(" ")
    await save()
    assert await stored() == [None, "42", False]


async def test_a_viewer_is_offered_nothing_that_writes(open_screen, screen, api):
    await api.tell("I keep bees")
    await api.note("A note", pinned=True)
    await api.write_fact("has a standing request", "Be brief")
    await api.service.operator("PATCH", api.dashboard, {"name": api.dataset})
    await screen.visit("/users")
    await screen.click("Add user")
    await screen.field(f"Role in {api.dataset}").select_option(label="Viewer: reads")
    await screen.submit("Add", {"Username": api.dataset, "Password": PASSWORD})
    await screen.sees(f"viewer of {api.dataset}")

    viewer = await open_screen(api, signed_in=False)
    await viewer.visit("/")
    await viewer.sign_in(api.dataset)
    await viewer.click(api.dataset, viewer.page.get_by_role("table"))
    writing = re.compile(
        "Add|Correct|Delete|Erase$|Erase dataset|Pin|Unpin|Promote|Save|Users|API keys|Playground"
    )
    for link, text in (
        ("Facts", "keeps bees"),
        ("Profile", "Be brief"),
        ("Notes", "recalled 0 times"),
        ("Export and erase", "Everything in it"),
        ("Usage", "By operation"),
        ("Settings", "Facts in the block"),
        ("Status", "Embedder"),
    ):
        await viewer.click(link)
        await viewer.sees(text)
        await expect(viewer.page.locator("button, .sidebar a", has_text=writing)).to_have_count(0)
    await viewer.click(f"Account ({api.dataset})")
    fresh = dict.fromkeys(("New password", "The new one again"), "another one")
    await viewer.submit("Change password", {"Current password": PASSWORD} | fresh)
    await viewer.sees("Your password was changed.")
    assert (await api.service.log_in(api.dataset, "another one")).is_success


async def test_a_failed_job_shows_its_reason_and_is_retried(gemini, model, open_screen):
    screen = await open_screen(gemini)
    await gemini.configure(episodic={"maxRetries": 0})
    model.scripts["digest"] = ["this is not JSON"]
    await gemini.add(await gemini.thread(), "I keep bees")
    assert (await gemini.flush())["failed"] == 1
    await screen.tab("episodes")
    await screen.click("1 failed job")
    await screen.sees((await gemini.jobs(status="failed"))[0]["lastError"].partition(":")[2])
    await screen.sees("rows have a vector from this model")
    await screen.click("Retry")
    await screen.sees("No jobs match.")
    assert await gemini.flush() == {"pending": 0, "failed": 0}


async def test_a_page_says_when_it_is_loading_has_failed_or_does_not_exist(screen, api):
    await api.tell("I keep bees")
    held = []
    await screen.page.route("**/browse/datasets?*", lambda route: held.append(route), times=1)
    await screen.visit("datasets")
    await screen.sees("Search by name")
    await screen.sees("Loading…")
    screen.expected.append("ERR_FAILED")
    await held[0].abort()
    await screen.sees("The server cannot be reached.")
    await screen.click("Try again")
    await screen.sees(api.dataset)
    await screen.visit("/projects/absent/datasets")
    await screen.sees("Not found")


async def test_the_keyboard_alone_reaches_a_fact_and_comes_back(screen, api):
    await api.tell("I keep bees")
    await screen.tab("facts")
    await screen.sees("keeps bees")
    keyboard, focused = screen.page.keyboard, screen.page.locator(":focus")
    await keyboard.press("Tab")
    await expect(focused).to_have_text("Skip to the page")
    await keyboard.press("Enter")
    for _ in range(20):
        await keyboard.press("Tab")
        if await focused.text_content() == "The user keeps bees.":
            break
    await keyboard.press("Enter")
    await screen.sees("Where it came from")
    await keyboard.press("Escape")
    await expect(focused).to_have_text("The user keeps bees.")
