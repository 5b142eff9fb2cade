"""Reads a provider's HTTP error: what went wrong, and how long to wait."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, time, timedelta
from email.utils import parsedate_to_datetime

from dateutil import tz

from app.kit import clock
from app.providers.protocols import PromptTooLong, ProviderError
from app.text.cleaning import clean_text, clip, one_line

# How long to wait after a 429 that names no delay.
_DEFAULT_WAIT_SECONDS = 20.0
_MAX_WAIT_SECONDS = 25 * 3600.0
# Google's details, from its own API or passed on by one like OpenAI's.
_RETRY_DELAY = re.compile(r"""retryDelay\W+(\d+(?:\.\d+)?)s""")
_DAILY_QUOTA = re.compile(r"""quotaId\W+([\w-]*PerDay[\w-]*)""")
# In the words of OpenAI, vLLM, llama.cpp, Ollama, Anthropic and Gemini.
_TOO_LONG = re.compile(
    r"context.(length|size|window)|prompt is too long|input token count|maximum model length",
    re.IGNORECASE,
)


def http_error(
    service: str, status: int, message: str, body: object, headers: Mapping[str, str]
) -> ProviderError:
    detail = f"{service} answered {status}: {clip(one_line(clean_text(message)), 300)}"
    wait = _wait_asked_for(str(body), headers)
    if status == 429:
        # Its delay is that of the limit for a minute, even when the day's is what ran out.
        if quota := _DAILY_QUOTA.search(str(body)):
            spent = f"the daily quota {quota[1]} is used up until midnight, Pacific time"
            return ProviderError("provider_quota", spent, outage=True, retry_after=_until_reset())
        return ProviderError(
            "rate_limited", detail, outage=True, retry_after=wait or _DEFAULT_WAIT_SECONDS
        )
    # 402 is an account out of credit, and 408 a timeout.
    if status >= 500 or status in (402, 408):
        return ProviderError("provider_error", detail, outage=True, retry_after=wait)
    if status == 413 or (status in (400, 422) and _TOO_LONG.search(message)):
        return PromptTooLong(detail)
    # Gemini answers a bad key with 400.
    bad_key = status in (401, 403) or "API key not valid" in message
    return ProviderError("provider_auth" if bad_key else "provider_error", detail)


def _wait_asked_for(body: str, headers: Mapping[str, str]) -> float | None:
    delay = _RETRY_DELAY.search(body)
    asked = delay[1] if delay else headers.get("retry-after", "")
    seconds = None
    with suppress(ValueError, TypeError):
        seconds = (parsedate_to_datetime(asked) - clock.now()).total_seconds()
    with suppress(ValueError):
        seconds = float(asked)
    if seconds is None:
        return None
    # A wait that was rounded down to nothing must not turn into a tight loop.
    return min(_MAX_WAIT_SECONDS, seconds) if seconds > 0 else 1.0


def _until_reset() -> float:
    now, pacific = clock.now(), tz.gettz("America/Los_Angeles")
    tomorrow = now.astimezone(pacific).date() + timedelta(days=1)
    return datetime.combine(tomorrow, time(0, 1), pacific).timestamp() - now.timestamp()
