import asyncio
import json
from itertools import permutations
from uuid import uuid4

import pytest

from tests.support.records import data_of, history, listed, put_record, put_records, record_path
from tests.transfer.uploading import added, erase_and_restore, upload

OPEN, CLOSED = {"status": "open"}, {"status": "closed"}
REOPENED = [("2026-01-01", OPEN), ("2026-01-02", CLOSED), ("2026-01-03", OPEN)]


@pytest.fixture
async def api(bare_service):
    return await bare_service.project()


async def test_versions_arrive_in_any_order_and_an_unchanged_put_adds_nothing(api):
    for number, order in enumerate(permutations(REOPENED)):
        name = f"ticket {number}"
        for again in (False, True):
            saved = [await put_record(api, name, data, at) for at, data in order]
            assert any(each["changed"] for each in saved) != again
            assert await history(api, name) == REOPENED
        assert [each["current"] for each in saved] == [at == "2026-01-03" for at, _ in order]
        assert await data_of(api, name, validAt="2026-01-02T12:00:00Z") == CLOSED
    await api.call("GET", record_path(api, name), status=404, params={"validAt": "2025-12-31"})


async def test_a_tie_goes_to_the_later_put_and_the_future_waits(api):
    await put_records(
        api, [{"type": "t", "id": "1", "data": {"n": n}, "validAt": "2026-01-01"} for n in range(5)]
    )
    assert not (await put_record(api, "t 1", {"n": 5}, "2999-01-01"))["current"]
    assert (await data_of(api, "t 1"), await listed(api)) == ({"n": 4}, {"1": {"n": 4}})
    seen, cursor = [], {}
    while cursor.get("cursor", True):
        page = await api.get(record_path(api, "t 1", "/history"), limit=2, **cursor)
        seen += [version["data"]["n"] for version in page["versions"]]
        cursor = {"cursor": page["nextCursor"]}
    assert seen == [5, 4, 3, 2, 1, 0]


async def test_concurrent_puts_are_all_counted_once(api):
    same = await asyncio.gather(*(put_record(api, "t same", OPEN) for _ in range(6)))
    await asyncio.gather(*(put_record(api, "t n", {"n": n}, f"202{n}-01-01") for n in range(6)))
    assert sum(each["changed"] for each in same) == 1
    assert [data["n"] for _, data in await history(api, "t n")] == list(range(6))


async def test_values_and_names_come_back_exactly_also_through_an_export(api):
    name = "a/b%2F é 1/history"
    data = {"big": 2**80 + 1, "f": [1.0, 1e22, -0.0], "s": "1", "no": None, "in": {"a": [{}, True]}}
    await put_record(api, name, data, "2026-01-01T23:30:00-05:00", metadata={"a": 1})
    for changed in ({"n": 1}, {"n": 1.0}, {"n": True}):
        assert (await put_record(api, "t 1", changed))["changed"]
    before = await api.export()
    await erase_and_restore(api)
    assert json.dumps(await data_of(api, name)) == json.dumps(data)
    assert await api.export() == before
    assert await added(api, before | {"exportedAt": "2026-01-01T00:00:00Z"}) == {}
    erased = await api.call("DELETE", api.path("recall"))
    assert erased["deleted"]["records"] == 2


async def test_a_list_is_filtered_by_its_current_versions_and_paged(api):
    await put_record(api, "ticket a", OPEN, "2026-01-01")
    await put_record(api, "ticket a", CLOSED, "2026-01-02")
    await put_record(api, "ticket b", OPEN, metadata={"team": "x", "status": "mine"})
    await put_record(api, "order c", OPEN)
    for where, more, ids in (
        ({"data.status": "open"}, {"type": "ticket"}, ["b"]),
        ({"data.status": "open"}, {"validAt": "2026-01-01"}, ["a"]),
        ({"status": "open"}, {}, ["c"]),
        ({"metadata.status": "mine", "team": "x"}, {}, ["b"]),
    ):
        assert list(await listed(api, where=json.dumps(where), **more)) == ids
    first = await api.get(record_path(api), limit=2)
    assert list(await listed(api, cursor=first["nextCursor"])) == ["b"]
    await api.call("GET", record_path(api), status=400, params={"cursor": "é"})


async def test_a_batch_is_stored_whole_or_not_at_all(api):
    good = {"type": "t", "id": "1", "data": OPEN}
    for bad in ({"data": []}, {"data": {"a": "x" * 65536}}, {"id": ""}, {"validAt": "soon"}):
        refused = await put_records(api, [good, good | bad], 400)
        assert refused["issues"][0]["path"][:2] == ["records", 1]
    await put_records(api, [good] * 1001, 400)
    assert await listed(api) == {}


async def test_an_erased_record_returns_only_by_a_new_put(api):
    word = f"w{uuid4().hex[:12]}"
    rows = f"id,about,day\nT-1,{word}1,2026-01-01\nT-1,{word}2,2026-01-02\nT-2,kept,2026-01-01"
    options = {"recordType": "ticket", "dateColumn": "day"}
    assert await added(api, rows, **options) == {"records": 3}
    assert f"{word}2" in await api.block("T-1")
    assert await api.service.tables_containing(word)
    exported = await api.export()
    await api.call("DELETE", record_path(api, "ticket T-1"))
    assert (await added(api, exported), await added(api, rows, **options)) == ({}, {})
    assert await api.block("T-1") == ""
    assert await api.service.tables_containing(word) == []
    await api.call("DELETE", record_path(api, "ticket T-1"), status=404)
    await put_record(api, "ticket T-1", {"about": f"{word}1"})
    assert len(await history(api, "ticket T-1")) == 1


async def test_an_export_s_versions_fall_into_place_beside_those_that_were_put(api):
    for at, data in REOPENED:
        await put_record(api, "t 1", data, at, dataset="other" if data == OPEN else None)
    await upload(api, await api.export("other"))
    assert await history(api, "t 1") == REOPENED


async def test_a_csv_keeps_types_where_they_are_clear(api):
    rows = (
        "Export of March\r\n\r\nTicket ID;Updated;zip;total;paid;seats;weight;note\r\n"
        "007;03/02/2026;01234;1.299,50;TRUE;3;1.234;first\r\n"
        '007;03/02/2026;01234;1.299,50;TRUE;4;1.234;"a;b"\r\n'
        "8;25/02/2026;90210;1,99E+01;false;;2.500;\r\n"
    )
    options = {"recordType": "t", "idColumn": "ticket_id", "dateColumn": "Updated"}
    report = await upload(api, rows.encode("utf-16"), "t.csv", **options)
    data = {"zip": "01234", "total": 1299.5, "paid": True, "seats": 4, "weight": "1.234"}
    assert await history(api, "t 007") == [("2026-02-03", data | {"note": "a;b"})]
    assert list((await data_of(api, "t 8")).values()) == ["90210", 19.9, False, None, "2.500", None]
    assert (len(report["assumptions"]), sum(report["passedOver"].values())) == (2, 2)
    assert await added(api, rows, "t.csv", **options) == {}

    lines = '{"id": 9, "n": 1.0, "deep": {"a": "1"}}\n{"n": 2}'
    assert "no value for 'id'" in (await upload(api, lines, status=400, recordType="t"))["error"]
    assert await added(api, lines, recordType="t", skipBad=True) == {"records": 1}
    assert json.dumps(await data_of(api, "t 9")) == '{"n": 1.0, "deep": {"a": "1"}}'
    for text, cause in (("a,b\n1,2", "column named 'id'"), ("id,a,a\n1,2,3", "two columns")):
        assert cause in (await upload(api, text, status=400, recordType="t"))["error"]
