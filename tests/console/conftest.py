"""Real Chromium. Any console error, policy violation or outside request fails the test."""

import os
import shutil
from urllib.parse import urlencode

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.programs import needed
from tests.support.service import PASSWORD

expect.set_options(timeout=30_000)

QUIET = "--disable-quic --disable-background-networking --disable-component-update --disable-sync"


class Screen:
    def __init__(self, page, api):
        self.page, self.api, self.problems = page, api, []
        # Parts of the messages that the test brings about on purpose.
        self.expected = []
        page.on("console", lambda line: line.type == "error" and self.problems.append(line.text))
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("dialog", lambda dialog: self.problems.append(f"dialog: {dialog.message}"))
        page.on("request", self._check_origin)

    def _check_origin(self, request):
        if not request.url.removeprefix("blob:").startswith(self.api.service.url):
            self.problems.append(f"outside request: {request.url}")

    @property
    def front(self):
        """The topmost dialog if one is open, and otherwise the page."""
        return self.page.locator("body, dialog[open]").last

    async def visit(self, path, **query):
        """A path without a leading slash is within the project."""
        path = path if path.startswith("/") else f"/projects/{self.api.project_id}/{path}"
        await self.page.goto(f"{self.api.service.url}{path}?{urlencode(query)}")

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

    async def submit(self, button, fields=None):
        for label, value in (fields or {}).items():
            await self.field(label).fill(value)
        await self.click(button)

    async def sign_in(self, username="admin", password=PASSWORD):
        await self.submit("Sign in", {"Username": username, "Password": password})

    async def sees(self, text):
        await expect(self.front).to_contain_text(text, use_inner_text=True)

    async def lacks(self, text):
        await expect(self.front).not_to_contain_text(text, use_inner_text=True)

    async def download(self, button):
        async with self.page.expect_download() as download:
            await self.click(button)
        return (await (await download.value).path()).read_text(encoding="utf-8-sig")


@pytest.fixture(scope="session")
async def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    program = needed("Chromium", next(filter(None, map(shutil.which, names)), None))
    async with async_playwright() as playwright:
        launched = await playwright.chromium.launch(executable_path=program, args=QUIET.split())
        yield launched
        await launched.close()


@pytest.fixture
async def open_screen(browser):
    screens = []

    async def open_one(api, *, signed_in=True):
        context = await browser.new_context(locale="en-GB", timezone_id="UTC")
        screen = Screen(await context.new_page(), api)
        screens.append(screen)
        if signed_in:
            body, header = {"username": "admin", "password": PASSWORD}, {"X-CSRF-Token": "none"}
            await context.request.post(f"{api.service.url}/auth/browser", data=body, headers=header)
        return screen

    yield open_one
    for screen in screens:
        await screen.page.context.close()
        assert [p for p in screen.problems if not any(e in p for e in screen.expected)] == []


@pytest.fixture
async def screen(open_screen, api):
    return await open_screen(api)
