from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from app.database.models import RecordVersion
from app.memory.records.timeline import Timeline


def day(number):
    return datetime(2026, 1, number, tzinfo=UTC)


@given(st.lists(st.tuples(st.integers(1, 8), st.sampled_from("ABC")), min_size=1, max_size=12))
def test_each_day_has_the_state_of_the_latest_put_by_then_in_any_order_of_arrival(puts):
    timeline = Timeline([], day(30))
    for number, state in puts:
        timeline.put(RecordVersion(content_hash=state), day(number))
    last_put, state = dict(puts), None
    for number in range(1, 10):
        state = last_put.get(number, state)
        assert getattr(timeline.at(day(number)), "content_hash", None) == state
    if len(last_put) == len(puts):
        states = [state for _, state in sorted(puts)]
        assert len(timeline.added) == 1 + sum(map(str.__ne__, states, states[1:]))
