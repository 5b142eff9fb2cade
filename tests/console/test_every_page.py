"""Each page, filled with text that would run if it were taken for markup or a formula."""

import csv
import io
import json
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.support.handbook import put
from tests.support.programs import npm_install
from tests.support.records import put_record

SOURCE = Path(__file__).parents[2] / "dashboard"
MARKUP = "<img src=x class=injected onerror=alert(1)>"
# Only colours change in the dark, so only the rules on colour are run again.
LOOKS = (("dark", 1280, "cat.color"), ("light", 360, None), ("light", 1280, None))
SERIOUS = """async tag => {
    const isSerious = ({impact}) => impact === "serious" || impact === "critical";
    const runOnly = axe.getRules(tag ? [tag] : [])
        .map(({ruleId}) => axe.utils.getRule(ruleId))
        .filter(rule => rule.enabled && !rule.tags.some(t => /experimental|deprecated/.test(t)))
        .filter(rule => !rule.impact || isSerious(rule))
        .map(({id}) => id);
    const {violations} = await axe.run({runOnly, resultTypes: ["violations"]});
    return violations.filter(isSerious).map(({id, nodes}) => `${id}: ${nodes[0].html}`);
}"""
# As Back does it, so that the page and axe are loaded only once.
GO = "url => { history.pushState(null, '', url); dispatchEvent(new PopStateEvent('popstate')) }"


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
    await put_record(api, f"ticket {MARKUP}", {MARKUP: "data" * 60}, profile=True)
    await api.put_brief("goal", f"{MARKUP} {'why' * 60}")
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
        ("datasets/records", here, "datadata"),
        ("datasets/records", here | {"type": "ticket", "record": MARKUP}, "Its versions"),
        ("datasets/briefs", here, "whywhy"),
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
        for scheme, width, tag in LOOKS:
            await page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            await page.set_viewport_size({"width": width, "height": 800})
            found = await page.evaluate(SERIOUS, tag)
            if await page.evaluate("document.documentElement.scrollWidth") > width:
                found.append("wider than the screen")
            findings.extend((name, scheme, width, finding) for finding in found)

    screen.cleanup.push_async_callback(
        page.emulate_media, color_scheme="null", reduced_motion="null"
    )
    screen.cleanup.push_async_callback(page.set_viewport_size, page.viewport_size)
    pages = await filled(api)
    await page.context.clear_cookies()
    await screen.visit("/status")
    await page.evaluate(axe)
    await screen.sees("Lost it?")
    await inspect("signing in")
    await screen.sign_in()
    await screen.sees("Embedder")
    for path, query, loaded in pages:
        # Or the text might be found on the page before.
        await page.evaluate(GO, screen.address("/nowhere"))
        await screen.sees("Not found")
        await page.evaluate(GO, screen.address(path, **query))
        await screen.sees(loaded)
        await inspect(path)
        if path == "datasets/threads" and "thread" in query:
            await screen.click("Erase")
            await screen.sees("The user lives in Oslo.")
            await inspect("erasing")
            await screen.click("Cancel")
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
        fact = await api.write_fact("says", formula)
    await api.call("DELETE", api.path("semantic", f"/facts/{fact['factId']}"))
    await api.recall("says")
    await api.service.runtime.flush_logs()
    for path, shown, values in (("datasets/facts", "says", formulas), ("usage", "Log", ["=1+1"])):
        await screen.visit(path, dataset=api.dataset)
        await screen.sees(shown)
        text = await screen.download("Download CSV")
        assert all(value[-3:] in text for value in values)
        if path == "datasets/facts":
            states = [row["state"] for row in csv.DictReader(io.StringIO(text))]
            assert sorted(states) == ["current"] * 5 + ["deleted"]
        for separator in ",;":
            cells = [c for row in csv.reader(io.StringIO(text), delimiter=separator) for c in row]
            assert [c for c in cells if c.lstrip().startswith(tuple("=+-@＝"))] == []
