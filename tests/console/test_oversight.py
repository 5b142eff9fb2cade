"""Usage, the audit log, jobs, webhooks and users, as an operator reads and works them."""

from playwright.async_api import expect
from starlette.responses import Response

from benchmarks.provider import listening
from tests.support.service import running_service
from tests.support.stand_in import google_error


def figure(screen, name):
    return screen.page.locator(f"dt:text-is('{name}') + dd")


async def test_usage_counts_calls_once_and_failed_jobs_are_all_retried(
    open_screen, new_database, gemini_settings, model
):
    settings = gemini_settings | {"embedder": "none", "GEMINI_MODEL": "a-model-of-no-known-price"}
    async with running_service(await new_database(), **settings) as service:
        api = await service.project(episodic={"maxRetries": 0})
        screen = await open_screen(api)
        model.scripts["digest"] = [google_error(400, "INVALID_ARGUMENT", "No.")] * 2
        for dataset in "abc":
            await api.add(await api.thread(dataset=dataset), "hello")
            await api.flush(dataset)
        await screen.visit("usage")
        for name, value in {"Calls": "3", "Errors": "2", "Cost": "unknown"}.items():
            await expect(figure(screen, name)).to_have_text(value)
        await expect(screen.page.get_by_role("table", name="Usage by dataset")).not_to_contain_text(
            "$"
        )

        await screen.front.get_by_text("More filters").click()
        await screen.field("Operation").select_option(label="Extract facts")
        await expect(figure(screen, "Operations")).to_have_text("1")
        await screen.field("Operation").select_option(label="Summarise an episode")
        await expect(figure(screen, "Calls")).to_have_text("3")
        await screen.field("Kind").select_option(label="whole operation")
        for name, value in {"Calls": "0", "Operations": "3", "Failed operations": "2"}.items():
            await expect(figure(screen, name)).to_have_text(value)

        await screen.visit("jobs", status="failed")
        await screen.click("Retry all")
        await screen.click("Retry")
        await screen.sees("2 jobs queued again.")
        await screen.sees("No jobs match.")
        await screen.leave()


async def test_a_delivery_is_named_and_the_webhooks_page_follows_it(open_screen, bare_service):
    async def refuse(scope, *channels):
        if scope["type"] == "http":
            await Response(None, 500)(scope, *channels)

    api = await bare_service.project()
    screen = await open_screen(api)
    async with listening(refuse) as url:
        await screen.visit("webhooks")
        await screen.click("New webhook")
        await screen.submit("Create", {"URL": f"{url}/hook"})
        await screen.sees("Never")
        await api.write_fact("keeps", "bees")
        await screen.sees("Receiver refused: it answered 500")
        await screen.click("Jobs")
        await screen.sees(f"facts.changed to {url}/hook")
        await screen.click("Webhooks")
        await screen.click("Delete")
        await screen.click("Delete")
        await screen.sees("This project has no webhooks.")
    await screen.click("Jobs")
    await screen.sees("Check an added fact")
    await screen.lacks("Call a webhook")


async def test_the_audit_log_reads_in_names_and_the_forms_units(screen, api):
    await api.thread()
    bound = await api.with_key(dataset="other", expiresAt="2999-01-01", rateLimit=70)
    await bound.call("POST", "/v1/memory/recall", {"dataset": api.dataset}, 403)
    await api.configure(episodic={"autoEpisodeIntervalMs": 90_000})
    await screen.visit("/audit", project=api.project_id)
    refusal = screen.page.get_by_role("row").filter(has_text="refused")
    await expect(refusal).to_contain_text(f"Dataset: {api.dataset}")
    await screen.sees("Dataset: other")
    await api.service.operator("PATCH", api.dashboard, {"name": "Meadow"})
    await api.service.operator("DELETE", api.dashboard, status=204)
    for text in (
        "Meadow (deleted)",
        "Previous name: test",
        "Expires at: 1 Jan 2999",
        "Requests a minute: 70",
        "Episode timer, in minutes: 1.5",
    ):
        await expect(screen.page.get_by_role("table")).to_contain_text(text)
    await screen.lacks(api.project_id)


async def test_an_admin_resets_a_password(screen, api):
    name = (await api.operator_as("viewer"))["username"]
    await screen.visit("/users")
    await screen.click("Reset password", screen.page.get_by_role("row").filter(has_text=name))
    await screen.click("Reset")
    password = (
        await screen.page.get_by_role("figure", name="New password").locator("pre").inner_text()
    )
    assert (await api.service.log_in(name, password)).is_success


async def test_no_page_offers_a_role_what_it_would_be_refused(open_screen, api):
    await api.note("A note")
    user = await api.operator_as("member")
    screen = await open_screen(api, signed_in=False)
    buttons = screen.page.get_by_role("main").get_by_role("button")
    await screen.visit("/users")
    await screen.sign_in(user["username"])
    for path in ("/users", "/audit"):
        await screen.sees("Only an admin can open this page.")
        await screen.visit(path)
        await screen.sees("Only an admin can open this page.")
        await expect(buttons).to_have_count(0)
    await screen.tab("notes")
    await screen.sees("Preview a prune")
    demoted = {"memberships": [{"projectId": api.project_id, "role": "viewer"}]}
    await api.service.operator("PATCH", f"/dashboard/users/{user['id']}", demoted)
    await expect(buttons).to_have_count(0)
    for path in ("webhooks", "keys", "playground"):
        await screen.visit(path)
        await screen.sees("You are a viewer here")
        await expect(buttons).to_have_count(0)
