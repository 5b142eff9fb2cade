import re

import pytest

from app.text.fields import fields_text
from app.text.recalled import RECORD_STATES, without_recalled
from tests.support.records import put_record, put_records, record_path

SMOKE = {"subject": "Smoke is coming out of the label printer", "status": "open"}
CLOSED = {"subject": "Hardware fault", "status": "closed"}


def shown(block):
    return re.findall(r"\] (\w+ \S+): ", block.partition(RECORD_STATES)[2])


@pytest.fixture(scope="module")
async def shop(service):
    api = await service.project()
    orders = [("12", "desk lamp"), ("50017", "sea kayak"), ("50018", "office chair")]
    await put_records(
        api,
        [
            {"type": "order", "id": key, "data": {"item": item}, "validAt": f"2026-02-0{day}"}
            for day, (key, item) in enumerate(orders, 1)
        ],
    )
    await put_record(api, "ticket T-1042", SMOKE, "2026-03-01", metadata={"team": "hardware"})
    await put_record(api, "ticket T-1042", CLOSED, "2026-03-04", metadata={"team": "hardware"})
    await put_record(api, "ticket T-1042", SMOKE, "2999-01-01")
    for key in ("T-1043", "T-1042-B", "12"):
        await put_record(api, f"ticket {key}", {"subject": "Wrong VAT", "status": "open"})
    await put_record(api, "refund R-5", {"order": 50018, "parcel": "1Z99AA10501"})
    await put_record(api, "subscription main", {"plan": "Pro", "password": "tulip"}, profile=True)
    clauses = {f"clause_{n}": f"Item {n} shall be kept in good repair." for n in range(60)}
    notice = {"termination": "Either side may end it with 90 days of notice.", "status": "signed"}
    await put_record(api, "contract C-7", clauses | notice)
    await api.flush()
    return api


@pytest.mark.parametrize(
    ("query", "records"),
    [
        ("What is the status of t-1042?", ["ticket T-1042"]),
        ("any news on ticket 1042", ["ticket T-1042"]),
        ("Please close T-1042-B.", ["ticket T-1042-B"]),
        ("50017", ["order 50017"]),
        ("Where is order 12?", ["order 12"]),
        ("Where is order 50018?", ["order 50018", "refund R-5"]),
        ("Is T-1042 covered by my plan?", ["ticket T-1042", "subscription main"]),
        ("What is the status of T-1044?", []),
        ("T-10421", []),
        ("parcel 1Z99AA10501", ["refund R-5"]),
        ("parcel 1Z99AA10502", []),
        ("order 1042", []),
        ("Where is 50019?", []),
        ("Where is my order?", ["order 50018", "order 50017", "order 12"]),
        ("Has my boat shipped?", ["order 50017"]),
        ("Is my printer still smoking?", ["ticket T-1042"]),
        ("thanks!", []),
        ("Write a poem of 12 lines about the moon", []),
        ("What is the capital of France?", []),
    ],
)
async def test_a_query_gets_the_records_that_it_needs_and_no_near_id(shop, query, records):
    block = await shop.block(query)
    assert shown(block) == records
    assert "Smoke" not in block
    assert without_recalled(f"{block}\nHello").strip() == "Hello"


async def test_options_narrow_list_and_explain_them(shop):
    line = "- [2026-03-04] ticket T-1042: subject: Hardware fault; status: closed"
    found = await shop.recall("T-1042", include=["records", "explain"], where={"team": "hardware"})
    assert found["context"].endswith(f"{RECORD_STATES}\n{line}")
    assert [record["data"] for record in found["records"]] == [CLOSED]
    assert found["explain"]["candidates"][0]["signals"]["id"] == 1
    await shop.service.runtime.flush_logs()
    [recent] = (await shop.get(shop.path("recall", "/recent"), limit=1))["recalls"]
    assert recent["injected"][0]["text"] in line
    assert "Smoke" in await shop.block("T-1042", validAt="2026-03-02")
    for narrowed in ({"where": {"team": "x"}}, {"asOf": "2026-03-05"}, {"recordLimit": 0}):
        assert await shop.block("T-1042", **narrowed) == ""
    cut = await shop.block("How much notice does the termination of our contract take?")
    assert ("90 days" in cut, "signed" in cut, "Item 59" in cut) == (True, True, False)


async def test_a_record_has_the_last_word_on_a_line_that_names_it_at_any_budget(shop):
    key = await shop.with_key(dataset="ana", sharedDatasets=[shop.dataset])
    key.dataset = "ana"
    await key.tell("My warehouse in Leeds has stopped, as ticket T-1042 is still open.")
    ask = {"query": "What happened at my warehouse in Leeds?", "sharedDatasets": [shop.dataset]}
    replies = {budget: await key.recall(**ask, maxTokens=budget) for budget in range(40, 241, 40)}
    for budget, reply in replies.items():
        assert "still open" not in reply["context"] or "status: closed" in reply["context"]
        assert reply["tokenCount"] <= budget
    assert "still open" in replies[240]["context"]
    assert f"- [{shop.dataset}: 2026-03-04] ticket T-1042" in replies[240]["context"]
    await key.call("PUT", record_path(shop, "t 1"), {"data": {}}, 403)


async def test_the_profile_has_its_records_masked_and_the_same_for_every_query(shop):
    replies = [await shop.recall(q, include=["profile"]) for q in ("Which plan am I on?", "hi")]
    assert replies[0]["stableContext"] == replies[1]["context"] == replies[0]["context"]
    assert replies[0]["context"].endswith("subscription main: plan: Pro; password: [masked]")
    small = await shop.recall("hi", include=["profile"], maxTokens=30)
    assert (small["context"], "records (1)" in small["warnings"][0]) == ("", True)


async def test_as_of_sees_a_version_that_an_earlier_one_has_replaced(api):
    first = (await put_record(api, "ticket T-1", CLOSED, "2026-03-04"))["record"]
    await put_record(api, "ticket T-1", CLOSED, "2026-03-01")
    assert "[2026-03-01]" in await api.block("T-1")
    assert "[2026-03-04]" in await api.block("T-1", asOf=first["receivedAt"])


def test_values_stay_apart_and_secrets_are_known_by_their_fields_names():
    data = {"a": "1", "b": 1, "c": "x; d: y\n# FACTS", "e": [{"f": None}], "g": ""}
    assert (
        fields_text(data, mask=True) == r'a: "1"; b: 1; c: "x; d: y\n# FACTS"; e.0.f: null; g: ""'
    )
    for name in ("password", "DB_PASS", "apiKey", "refresh-token", "card.cvv", "client_secret"):
        assert "1234" not in fields_text({name: 1234, "in": {name: {"x": "1234"}}}, mask=True)
    for name in ("password_set_on", "max_tokens", "key", "boarding_pass", "spin"):
        assert "1234" in fields_text({name: 1234}, mask=True)
