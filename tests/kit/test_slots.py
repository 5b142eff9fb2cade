import asyncio

import pytest

from app.kit.admission import AdmissionControl
from app.kit.errors import Busy
from app.kit.slots import Slots, current_tenant


def ask(slots, tenant):
    async def take():
        current_tenant.set(tenant)
        return await slots.take()

    return asyncio.create_task(take())


async def settled(*tasks):
    for _ in range(5):
        await asyncio.sleep(0)
    return [task.done() for task in tasks]


def slots_of(total, seconds=60):
    return Slots("test", total, what="a test", wait_seconds=seconds)


async def test_a_tenant_cannot_take_the_last_third():
    slots = slots_of(6)
    greedy = [ask(slots, "greedy") for _ in range(6)]
    assert await settled(*greedy) == [True] * 4 + [False] * 2
    assert await settled(ask(slots, "a"), ask(slots, "b")) == [True, True]
    for task in greedy:
        task.cancel()


async def test_a_freed_slot_goes_to_whoever_has_fewest_and_only_once():
    slots = slots_of(1)
    release = await ask(slots, "greedy")
    more, other = [ask(slots, "greedy") for _ in range(2)], ask(slots, "other")
    await settled()
    release()
    release()
    assert await settled(*more, other) == [True, False, False]
    more[0].result()()
    assert await settled(more[1], other) == [False, True]
    more[1].cancel()


async def test_a_wait_ends_in_a_clear_error_and_a_cancelled_one_loses_no_slot():
    slots = slots_of(1, seconds=0.01)
    release = await ask(slots, "a")
    with pytest.raises(Busy, match="waiting for a test"):
        await ask(slots, "b")
    late = ask(slots, "b")
    await settled()
    release()
    late.cancel()  # after it was granted, before it ran
    await settled()
    assert await settled(ask(slots, "c")) == [True]


async def test_a_project_runs_fewer_requests_at_once_in_company():
    turns, running, done = AdmissionControl(8), [], asyncio.Event()

    async def request(tenant):
        current_tenant.set(tenant)
        async with turns.turn():
            running.append(tenant)
            await done.wait()

    tasks = [asyncio.create_task(request(each)) for each in ["alone"] * 9 + ["second"] * 5]
    await settled()
    assert running == ["alone"] * 8 + ["second"] * 2
    done.set()
    await asyncio.gather(*tasks)
