"""Real Chromium. Any console error, policy violation or outside request fails the test."""

import asyncio
import os
import shutil
from contextlib import AsyncExitStack
from urllib.parse import urlencode

import pytest
from playwright.async_api import async_playwright, expect

from app.tenancy.accounts.cookies import COOKIE
from tests.support.programs import needed
from tests.support.service import PASSWORD

expect.set_options(timeout=30_000)

QUIET = "--disable-quic --disable-background-networking --disable-component-update --disable-sync"
# Without a GPU, Chromium would emulate one.
FRUGAL = "--disable-gpu --disable-software-rasterizer"
# Without an icon of its own, a page asks the server for one and gets a 404.
BLANK = "<link rel=icon href=data:,>"


class Screen:
    def __init__(self, page, api):
        self.page, self.api, self.problems = page, api, []
        # Parts of the messages that the test brings about on purpose.
        self.expected = []
        # Undoes what the test did to the tab, which the next test gets.
        self.cleanup = AsyncExitStack()
        for event, listener in {
            "console": self._check_line,
            "pageerror": lambda error: self.problems.append(str(error)),
            "dialog": self._check_dialog,
            "request": self._check_origin,
        }.items():
            page.on(event, listener)
            self.cleanup.callback(page.remove_listener, event, listener)

    def _check_line(self, line):
        if line.type == "error":
            self.problems.append(f"{line.text} at {line.location['url']}")

    async def _check_dialog(self, dialog):
        self.problems.append(f"{dialog.type} dialog: {dialog.message}")
        await dialog.accept()

    def _check_origin(self, request):
        if not request.url.removeprefix("blob:").startswith(self.api.service.url):
            self.problems.append(f"outside request: {request.url}")

    @property
    def front(self):
        """The topmost dialog if one is open, and otherwise the page."""
        return self.page.locator("body, dialog[open]").last

    def address(self, path, **query):
        """A path without a leading slash is within the project."""
        path = path if path.startswith("/") else f"/projects/{self.api.project_id}/{path}"
        return f"{self.api.service.url}{path}?{urlencode(query)}"

    async def visit(self, path, **query):
        await self.page.goto(self.address(path, **query))

    async def tab(self, name, **query):
        await self.visit(f"datasets/{name}", dataset=self.api.dataset, **query)

    async def click(self, name, within=None):
        scope = within or self.front
        button, link = (
            scope.get_by_role(role, name=name, exact=True) for role in ("button", "link")
        )
        await button.or_(link).first.click()

    def field(self, label):
        return self.front.get_by_label(label, exact=True)

    async def submit(self, button, fields=None, within=None):
        for label, value in (fields or {}).items():
            await self.field(label).fill(value)
        await self.click(button, within)

    async def sign_in(self, username="admin", password=PASSWORD):
        await self.submit("Sign in", {"Username": username, "Password": password})

    async def sees(self, text):
        await expect(self.front).to_contain_text(text, use_inner_text=True)

    async def lacks(self, text):
        await expect(self.front).not_to_contain_text(text, use_inner_text=True)

    async def hold(self, pattern):
        """A queue of the requests that match. Each waits until the test lets it go on."""
        held = asyncio.Queue()
        await self.page.route(pattern, held.put_nowait)
        return held

    async def run_on_load(self, script):
        await self.cleanup.enter_async_context(await self.page.add_init_script(script))

    async def leave(self):
        """For a page of the same site that asks for nothing, so the tab keeps its process."""
        blank = f"{self.api.service.url}/blank"
        await self.page.route(
            blank, lambda route: route.fulfill(content_type="text/html", body=BLANK)
        )
        await self.page.goto(blank)
        await self.page.evaluate("localStorage.clear(); sessionStorage.clear()")
        await self.page.unroute_all(behavior="ignoreErrors")
        await self.page.context.clear_cookies()
        await self.cleanup.aclose()

    async def download(self, button):
        async with self.page.expect_download() as download:
            await self.click(button)
        return (await (await download.value).path()).read_text(encoding="utf-8-sig")


@pytest.fixture(scope="session")
async def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    program = needed("Chromium", next(filter(None, map(shutil.which, names)), None))
    async with async_playwright() as playwright:
        launched = await playwright.chromium.launch(
            executable_path=program, args=f"{QUIET} {FRUGAL}".split()
        )
        yield launched
        await launched.close()


@pytest.fixture(scope="session")
def idle_tabs(browser):
    """Tests share tabs, because opening one takes more CPU than most tests do."""
    return []


@pytest.fixture
async def open_screen(browser, idle_tabs):
    """Ask for it after any fixture that deletes its project, or the open page will get a 404."""
    screens = []

    async def open_one(api, *, signed_in=True):
        if not idle_tabs:
            idle_tabs.append(await browser.new_page(locale="en-GB", timezone_id="UTC"))
        screen = Screen(idle_tabs.pop(), api)
        screens.append(screen)
        if signed_in:
            token = api.service.admin["Authorization"].removeprefix("Bearer ")
            cookie = {"name": COOKIE, "value": token, "url": api.service.url}
            await screen.page.context.add_cookies([cookie])
        return screen

    yield open_one
    for screen in reversed(screens):
        await screen.leave()
        idle_tabs.append(screen.page)
    for screen in screens:
        assert [p for p in screen.problems if not any(e in p for e in screen.expected)] == []


@pytest.fixture
async def screen(open_screen, api):
    return await open_screen(api)
