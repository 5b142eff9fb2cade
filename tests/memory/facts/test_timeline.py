from datetime import UTC, datetime
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.database.models import Claim
from app.database.models.enums import ClaimKind, Withdrawal
from app.memory.facts.attributes import meaning
from app.memory.facts.spans import Span
from app.memory.facts.timeline import timeline


def year(number):
    return datetime(number, 1, 1, tzinfo=UTC)


def claim(predicate, value, when, **columns):
    """Said in a message of its own, at the start of the year `when`."""
    defaults = {
        "message_id": uuid4(),
        "object_is_entity": True,
        "kind": ClaimKind.STATE,
        "dated": False,
        "sequence_number": 1,
        "position": 0,
        "rivals": [],
        "confidence": 0.9,
    } | dict.fromkeys(("valid_at", "said_at", "holds_at"), year(when))
    return Claim(subject="user", predicate=predicate, object=value, **defaults | columns)


def home(town, when, **columns):
    return claim("lives in", town, when, **columns)


def history(*claims, aliases=None):
    return [
        (span.claims[0].object, span.start.year, span.end and span.end.year)
        for span in timeline(claims, aliases or {})
    ]


def test_a_new_home_supersedes_the_old_one():
    porto, oslo = timeline([home("porto", 2020), home("oslo", 2022)], {})
    assert (porto.end, porto.cut_short, porto.successor) == (year(2022), True, oslo)
    assert (oslo.start, oslo.end, oslo.successor) == (year(2022), None, None)


def test_moving_back_is_a_new_span():
    assert history(home("porto", 2020), home("oslo", 2022), home("porto", 2024)) == [
        ("porto", 2020, 2022),
        ("oslo", 2022, 2024),
        ("porto", 2024, None),
    ]


@pytest.mark.parametrize(
    ("predicate", "value"),
    [("lives in", "porto"), ("resides in", "Porto"), ("lives in", "porto, portugal")],
)
def test_a_restatement_joins_the_span(predicate, value):
    claims = [home("porto", 2020), claim(predicate, value, 2022)]
    [span] = timeline(claims, {})
    assert (span.start, span.end, span.claims) == (year(2020), None, claims)


def test_a_restatement_can_move_the_start_back():
    since = home("porto", 2022, valid_at=year(2015), dated=True)
    assert history(home("porto", 2020), since) == [("porto", 2015, None)]


def test_an_alias_is_the_same_value():
    claims = home("lisbon", 2020), home("lisboa", 2022)
    assert len(history(*claims)) == 2
    assert history(*claims, aliases={"lisboa": "lisbon"}) == [("lisbon", 2020, None)]


def test_tastes_hold_together_until_one_is_denied():
    likes = claim("likes", "jazz", 2020), claim("likes", "opera", 2021)
    assert history(*likes, claim("dislikes", "jazz", 2023)) == [
        ("jazz", 2020, 2023),
        ("opera", 2021, None),
        ("jazz", 2023, None),
    ]


def test_two_employers_in_one_sentence_both_hold():
    message = uuid4()
    both = [claim("works at", name, 2020, message_id=message) for name in ("acme", "globex")]
    assert history(*both) == [("acme", 2020, None), ("globex", 2020, None)]


def test_values_of_an_unknown_attribute_exclude_each_other_only_if_judged_rivals():
    first = claim("commutes by", "bus", 2020)
    assert history(first, claim("commutes by", "tram", 2022))[0] == ("bus", 2020, None)
    rival = claim("commutes by", "tram", 2022, rivals=[meaning("commutes by", "bus").key])
    assert history(first, rival)[0] == ("bus", 2020, 2022)


def test_the_same_event_on_another_day_is_another_event():
    runs = [claim("ran", "marathon", y, kind=ClaimKind.EVENT, dated=True) for y in (2020, 2022)]
    assert [start for _, start, _ in history(*runs)] == [2020, 2022]


@pytest.mark.parametrize(
    "ending", [home("porto", 2022, kind=ClaimKind.END), claim("no longer lives in", "porto", 2022)]
)
def test_an_ending_closes_its_value_and_makes_no_span(ending):
    [span] = timeline([home("porto", 2020), ending], {})
    assert (span.end, span.cut_short, span.successor) == (year(2022), True, None)


@pytest.mark.parametrize(("town", "when"), [("oslo", 2022), ("porto", 2018)])
def test_an_ending_of_another_value_or_an_earlier_time_closes_nothing(town, when):
    ending = home(town, when, kind=ClaimKind.END)
    assert history(home("porto", 2020), ending) == [("porto", 2020, None)]


def test_an_ending_with_no_value_closes_what_the_slot_held():
    quit_job = claim("works at", "", 2022, kind=ClaimKind.END)
    assert history(claim("works at", "acme", 2020), quit_job) == [("acme", 2020, 2022)]


def test_a_span_that_ran_out_is_not_superseded():
    porto, _ = timeline([home("porto", 2020, valid_until=year(2021)), home("oslo", 2022)], {})
    assert (porto.end, porto.cut_short, porto.successor) == (year(2021), False, None)


@pytest.mark.parametrize("why", Withdrawal)
def test_a_withdrawn_claim_supersedes_nothing(why):
    withdrawn = home("oslo", 2022, withdrawn=why, fact_id=uuid4())
    assert history(home("porto", 2020), withdrawn)[0] == ("porto", 2020, None)


def test_a_deleted_fact_keeps_its_claims_and_takes_no_new_one():
    fact = uuid4()
    deleted = [home("porto", y, withdrawn=Withdrawal.DELETED, fact_id=fact) for y in (2020, 2021)]
    again = home("porto", 2022)
    assert [span.claims for span in timeline([*deleted, again], {})] == [deleted, [again]]


# Few years, so that many claims are made at the same moment.
CLAIMS = st.lists(
    st.builds(
        home,
        st.sampled_from(["porto", "oslo", "lima"]),
        st.integers(2020, 2023),
        kind=st.sampled_from([ClaimKind.STATE, ClaimKind.END]),
        valid_until=st.sampled_from([None, year(2025)]),
        sequence_number=st.integers(1, 2),
    ),
    min_size=2,
    max_size=8,
    unique_by=lambda c: (c.object, c.holds_at, c.kind, c.sequence_number),
)


@given(CLAIMS, st.data())
def test_the_order_of_arrival_changes_nothing(claims, data):
    def outcome(arrived):
        return [
            (s.start, s.end, s.cut_short, s.claims, s.successor and s.successor.claims)
            for s in timeline(arrived, {})
        ]

    assert outcome(data.draw(st.permutations(claims))) == outcome(claims)


@pytest.mark.parametrize(
    "said",
    [
        lambda n: ("weighs", f"{n} kg", {}),
        lambda n: ("weighs", f"{n} kg", {"confidence": 0.3}),
        lambda n: ("likes", f"{n} pies", {}),
        lambda n: ("likes", f"pie {n // 2}", {"kind": ClaimKind.END} if n % 4 == 1 else {}),
        lambda n: ("ran", "a race", {"kind": ClaimKind.EVENT, "dated": True}),
        lambda n: ("lives in", "porto", {}),
    ],
)
def test_a_claim_is_compared_with_a_few_spans_however_many_there_are(said, monkeypatch):
    looks, runs_past = [], Span.runs_past
    monkeypatch.setattr(Span, "runs_past", lambda *given: looks.append(1) or runs_past(*given))
    claims = [claim(*said(n)[:2], 1000 + n, **said(n)[2]) for n in range(1000)]
    assert timeline(claims, {})
    assert len(looks) < 10 * len(claims)
