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
# In the words of OpenAI, vLLM, llama.cpp, Ollama, Anthropic, Gemini and Hugging Face's server.
_TOO_LONG = re.compile(
    r"context.(length|size|window)|prompt is too long|input token count|maximum model length"
    r"|too large to process|maximum input length|must have less than \d+ tokens",
    re.IGNORECASE,
)
# llama.cpp gives this the status 500, although the same input will never work.
_TOO_LONG_FOR_LLAMA_CPP = re.compile(r"too large to process")
# OpenAI and Gemini answer these with 429, as they do a rate limit, and Anthropic with 400.
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit.balance|credits are depleted|spend(ing)?.(cap|limit)"
    r"|usage_limit_exceeded"
)
# OpenRouter's moderation and guardrails, which have the status 403, and Azure's filter.
_BLOCKED = re.compile(
    r"flagged_input|requires moderation|Request blocked|content_policy_violation|content_filter"
    r"|error_type\W+refusal"
)


def http_error(
    service: str, status: int, message: str, body: object, headers: Mapping[str, str]
) -> ProviderError:
    detail = f"{service} answered {status}: {clip(one_line(clean_text(message)), 300)}"
    wait, whole = _wait_asked_for(str(body), headers), f"{message} {body}"
    if status in (400, 403) and _BLOCKED.search(whole):
        # Its own words would quote the text that it objects to.
        return ProviderError("safety_block", f"{service} answered {status}: the text was blocked")
    if status == 402 or (status in (400, 429) and _NO_CREDIT.search(whole)):
        return ProviderError("provider_quota", detail, outage=True, retry_after=wait)
    if status == 429:
        # Its delay is that of the limit for a minute, even when the day's is what ran out.
        if quota := _DAILY_QUOTA.search(whole):
            spent = f"the daily quota {quota[1]} is used up until midnight, Pacific time"
            return ProviderError("provider_quota", spent, outage=True, retry_after=_until_reset())
        return ProviderError(
            "rate_limited", detail, outage=True, retry_after=wait or _DEFAULT_WAIT_SECONDS
        )
    too_long = _TOO_LONG if status in (400, 422) else _TOO_LONG_FOR_LLAMA_CPP
    if status == 413 or too_long.search(whole):
        return PromptTooLong(detail)
    if status >= 500 or status == 408:
        return ProviderError("provider_error", detail, outage=True, retry_after=wait)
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
