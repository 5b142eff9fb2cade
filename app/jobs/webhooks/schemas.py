from typing import Annotated, Literal, get_args
from uuid import UUID

import httpx2
from pydantic import AfterValidator, Field, StringConstraints

from app.kit.schemas import STORABLE, Input, Output, Timestamp

Event = Literal["episode.completed", "facts.changed", "job.failed", "cap.reached"]


def _callable(url: str) -> str:
    try:
        parsed = httpx2.URL(url)
        usable = (
            parsed.scheme in ("http", "https") and parsed.host and 0 < (parsed.port or 1) < 2**16
        )
    except (httpx2.InvalidURL, ValueError):
        usable = False
    if not usable:
        raise ValueError("must be an http:// or https:// URL")
    if parsed.userinfo:
        raise ValueError("must not hold a name or password; check the signature instead")
    return url


class WebhookCreate(Input):
    url: Annotated[str, StringConstraints(max_length=2000), STORABLE, AfterValidator(_callable)]
    events: list[Event] = Field(list(get_args(Event)), min_length=1, max_length=10)


class WebhookRead(Output):
    id: UUID
    url: str
    events: list[Event]
    created_at: Timestamp
    last_attempt_at: Timestamp | None
    last_error: str | None = Field(description="Null if the latest attempt succeeded.")


class WebhookCreated(Output):
    secret: str = Field(description="Signs each call. Shown only this once.")
    webhook: WebhookRead


class WebhookList(Output):
    webhooks: list[WebhookRead]
