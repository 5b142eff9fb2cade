from tests.support.records import listed, put_record


async def test_a_record_is_listed_opened_on_its_history_and_erased(screen, api):
    screen.expected.append("status of 404")
    await put_record(api, "ticket EU/T-1", {"status": "open", "n": 2**70 + 1}, "2026-01-01")
    await put_record(api, "ticket EU/T-1", {"status": "closed"}, "2026-01-02")
    await put_record(api, "order 7", {"item": "lamp"})
    await screen.tab("records")
    await screen.sees("2 records")
    await screen.field("Type").fill("ticket")
    await screen.lacks("lamp")
    await screen.click("EU/T-1")
    await screen.sees(f'"n": {2**70 + 1}')

    await screen.tab("recall", ask='{"query": "ticket EU/T-1", "include": ["explain"]}')
    await screen.click("ticket EU/T-1: status: closed")
    await screen.sees("Its versions")
    await screen.click("Erase")
    await screen.sees("All of its versions are destroyed")
    await screen.click("Erase")
    await screen.sees("lamp")
    assert list(await listed(api)) == ["7"]
