"""Each page, filled with text that would run if it were taken for markup or a formula."""

import csv
import io
import json
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.support.handbook import put
from tests.support.programs import npm_install

SOURCE = Path(__file__).parents[2] / "dashboard"
MARKUP = "<img src=x class=injected onerror=alert(1)>"
LOOKS = (("light", 1280), ("dark", 1280), ("light", 360))
SERIOUS = """axe.run({resultTypes: ["violations"]}).then(({violations}) => violations
    .filter(({impact}) => impact === "serious" || impact === "critical")
    .map(({id, nodes}) => `${id}: ${nodes[0].html}`))"""


@pytest.fixture
def axe():
    script = SOURCE / "node_modules/axe-core/axe.min.js"
    if not script.exists():
        npm_install(SOURCE)
    return script.read_text()


async def filled(api):
    """The pages to visit, each with its query and with text that shows it has loaded."""
    api.dataset = MARKUP
    await api.service.operator("PATCH", api.dashboard, {"name": MARKUP, "description": MARKUP})
    await api.service.user(username=f"{MARKUP} {api.project_id}")
    await api.with_key(name=MARKUP, dataset="ana", sharedDatasets=[MARKUP])
    wide = f"|{MARKUP}|{'b|' * 30}\n{'|-' * 31}|\n|{'cell' * 30}|{'y|' * 30}"
    text = f"# `{MARKUP}`\n\n`{MARKUP}`\n\n```\n{MARKUP} {'code' * 60}\n```\n\n{wide}"
    await put(api, f"{MARKUP}.md", text, metadata={"team": MARKUP * 4})
    await api.tell("I live in Porto", at="2020-01-01")
    message, _ = await api.tell("I moved to Oslo", f"{MARKUP} {'long' * 60}")
    await api.note(MARKUP, title=MARKUP, category=MARKUP, pinned=True)
    for predicate in ("is named", "has a constraint", "has a standing request"):
        await api.write_fact(predicate, f"{MARKUP} {'wide' * 60}")
    await api.write_fact("knows", MARKUP, objectIsEntity=True)
    await api.flush()
    await api.recall("Oslo")
    [moved] = await api.facts(q="oslo")
    here, thread = {"dataset": MARKUP}, {"thread": message["threadId"]}
    ask = {"query": "img", "include": ["explain", "documents"], "sharedDatasets": [MARKUP + "!"]}
    return [
        ("/projects", {}, "Your role"),
        ("/users", {}, "Change access"),
        ("/audit", {}, "create user"),
        ("/status", {}, "Backlog of all projects"),
        ("/account", {}, "Appearance"),
        ("", {}, "Recently active"),
        ("datasets", {}, "Current facts"),
        ("datasets/facts", here, f"knows {MARKUP}"),
        ("datasets/facts", here | {"fact": moved["factId"]}, "Open the thread"),
        ("datasets/profile", here, "widewide"),
        ("datasets/graph", here, "current links"),
        ("datasets/threads", here, "Last written to"),
        ("datasets/threads", here | thread, "longlong"),
        ("datasets/episodes", here, "completed"),
        ("datasets/notes", here, "recalled"),
        ("datasets/documents", here, "Markdown ·"),
        ("datasets/documents", here | {"document": f"{MARKUP}.md"}, "cellcell"),
        ("datasets/recall", here | {"ask": json.dumps(ask)}, "Passages of documents"),
        ("datasets/data", here, "Erase dataset"),
        ("playground", here | thread, "longlong"),
        ("jobs", {}, "Attempts"),
        ("usage", {}, "By dataset"),
        ("keys", {}, "Last used"),
        ("webhooks", {}, "This project has no webhooks."),
        ("settings", {}, "Retention"),
    ]


async def test_text_stays_text_and_nothing_is_out_of_reach_in_any_look(screen, api, axe):
    page, findings = screen.page, []

    async def inspect(name):
        await expect(page.locator(".loading, .injected")).to_have_count(0)
        await page.evaluate(axe)
        for scheme, width in LOOKS:
            await page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            await page.set_viewport_size({"width": width, "height": 800})
            found = await page.evaluate(SERIOUS)
            if await page.evaluate("document.documentElement.scrollWidth") > width:
                found.append("wider than the screen")
            findings.extend((name, scheme, width, finding) for finding in found)
        await page.set_viewport_size({"width": 1280, "height": 800})

    for path, query, loaded in await filled(api):
        await screen.visit(path, **query)
        await screen.sees(loaded)
        await inspect(path)
    await screen.click("Sign out")
    await screen.sees("Lost it?")
    await inspect("signing in")
    assert findings == []


async def test_the_policy_lets_no_script_in_and_no_request_out(screen):
    screen.expected += ["Trusted", "Content Security Policy"]
    await screen.visit("/account")
    for attempt in (
        "document.body.innerHTML = '<b>markup</b>'",
        "document.head.appendChild(document.createElement('script')).text = 'window.ran = 1'",
        "fetch('data:text/plain,elsewhere')",
    ):
        refused = f"async () => {{ try {{ await ({attempt}) }} catch {{ return true }} }}"
        assert await screen.page.evaluate(refused), attempt


async def test_no_cell_of_a_csv_download_is_a_formula(screen, api):
    api.dataset = "=1+1"
    formulas = ["=sum(a1)", "+1+2", "-2+3", "@cmd", "x;=1+3", "＝1+4"]
    for formula in formulas:
        await api.write_fact("says", formula)
    await api.recall("says")
    await api.service.runtime.flush_logs()
    for path, shown, values in (("datasets/facts", "says", formulas), ("usage", "Log", ["=1+1"])):
        await screen.visit(path, dataset=api.dataset)
        await screen.sees(shown)
        text = await screen.download("Download CSV")
        assert all(value[-3:] in text for value in values)
        for separator in ",;":
            cells = [c for row in csv.reader(io.StringIO(text), delimiter=separator) for c in row]
            assert [c for c in cells if c.lstrip().startswith(tuple("=+-@＝"))] == []
