"""Turns a search that the model asks for into a recall, within the caller's own options."""

from datetime import UTC, date, datetime, time, timedelta

from app.memory.answers.schemas import AnswerRequest, Breadth, SearchMade
from app.memory.recall.query.needs import Need
from app.memory.recall.schemas import Extra, RecallRequest, SearchOptions

NEEDS: dict[Breadth, Need] = {"best": Need.ANSWER, "list": Need.ITEMS, "overview": Need.TOPICS}
# The model sees days on the speaker's clock, which may be this far from UTC.
_ANY_ZONE = timedelta(hours=14)


def as_recall(
    request: AnswerRequest, search: SearchMade, max_tokens: int, *, is_first: bool
) -> RecallRequest:
    """The model can narrow the caller's filters, and never widen them."""
    given = {name: getattr(request, name) for name in SearchOptions.model_fields}
    # A limit counts as the caller's only if it was set.
    options = RecallRequest.model_construct(request.model_fields_set & set(given), **given)
    include: list[Extra] = ["profile"] if is_first else []
    since = search.since and _midnight(search.since) - _ANY_ZONE
    until = search.until and _midnight(search.until) + timedelta(days=1) + _ANY_ZONE
    return options.model_copy(
        update={
            # Recall lifts the facts and turns of an entity that its query names.
            "query": f"{search.entity or ''} {search.query}".strip() or request.question,
            "include": include + [extra for extra in request.include if extra == "notes"],
            "max_tokens": max_tokens,
            "since": max(filter(None, (request.since, since)), default=None),
            "until": min(filter(None, (request.until, until)), default=None),
        }
    )


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)
