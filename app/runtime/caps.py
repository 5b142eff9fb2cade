"""A project's daily caps on language model tokens. All replicas add to one count in Postgres."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Literal
from uuid import UUID

from sqlalchemy import Date, case, cast, func, select
from sqlalchemy.dialects.postgresql import insert

from app.database.engine import Database
from app.database.models import DailyTokens
from app.database.models.base import Json
from app.database.sessions import ReadSession, WriteSession
from app.providers.protocols import ProviderError

# Each is named after its setting.
Cap = Literal["dailyTokens", "dailyBriefTokens"]

DEFAULT_BRIEF_TOKENS = 1_000_000
# The kind of job, and so the operation in the usage log, that counts toward both caps.
REFRESH_BRIEFS = "briefs.refresh"
DAILY_CAP = "daily_cap"
# By the database's clock, so that replicas agree.
TODAY = cast(func.timezone("UTC", func.now()), Date)

_CHARS_PER_TOKEN = 4


class CapReached(ProviderError):
    """The call was not made. It is not a 429, which clients would retry until midnight."""

    status = 402

    def __init__(self, cap: Cap, limit: int) -> None:
        message = (
            f"this project has used today's {limit:,} model tokens (caps.{cap}). "
            "Raise the cap, or wait until midnight UTC."
        )
        super().__init__(DAILY_CAP, message, outage=True, retry_after=0)
        self.cap, self.limit = cap, limit


def limits_of(project_settings: Json) -> dict[Cap, int | None]:
    caps = project_settings.get("caps", {})
    return {
        "dailyTokens": caps.get("daily_tokens"),
        "dailyBriefTokens": caps.get("daily_brief_tokens", DEFAULT_BRIEF_TOKENS),
    }


def _caps_on(operation: str) -> list[Cap]:
    return ["dailyTokens", "dailyBriefTokens"] if operation == REFRESH_BRIEFS else ["dailyTokens"]


async def used_today(session: ReadSession, project_id: UUID) -> Counter[str]:
    own = select(DailyTokens.cap, DailyTokens.tokens).filter_by(project_id=project_id, day=TODAY)
    return Counter(dict((await session.execute(own)).all()))


async def check_caps(
    database: Database, project_id: UUID, project_settings: Json, operation: str
) -> None:
    """Raises `CapReached` if the operation may not call the language model now."""
    every = limits_of(project_settings)
    if limits := {cap: limit for cap in _caps_on(operation) if (limit := every[cap])}:
        async with database.read() as session:
            used = await used_today(session, project_id)
        for cap, limit in limits.items():
            if used[cap] >= limit:
                raise CapReached(cap, limit)


async def count_toward_caps(session: WriteSession, usage: Iterable[Mapping[str, Any]]) -> None:
    """`usage` are rows of the usage log. A server that reports no tokens gets an estimate."""
    spent: Counter[tuple[UUID, Cap]] = Counter()
    for row in (each for each in usage if each["kind"] == "llm"):
        estimate = 0 if row["error"] else row["input_chars"] // _CHARS_PER_TOKEN
        for cap in _caps_on(row["operation"]):
            spent[row["project_id"], cap] += row["input_tokens"] + row["output_tokens"] or estimate
    # In one order, so that two replicas cannot deadlock.
    for (project_id, cap), tokens in sorted(spent.items()):
        first = insert(DailyTokens).values(project_id=project_id, cap=cap, day=TODAY, tokens=tokens)
        so_far = case((DailyTokens.day >= TODAY, DailyTokens.tokens), else_=0)
        await session.execute(
            first.on_conflict_do_update(
                index_elements=[DailyTokens.project_id, DailyTokens.cap],
                set_={"day": func.greatest(DailyTokens.day, TODAY), "tokens": so_far + tokens},
            )
        )
