"""Time as the API shows it: UTC, to the millisecond."""

from datetime import UTC, datetime, timedelta, timezone


def now() -> datetime:
    return to_millisecond(datetime.now(UTC))


def to_millisecond(moment: datetime) -> datetime:
    """Stored times match shown times, so a time from a reply works as a filter."""
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def offset_minutes(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // timedelta(minutes=1)


def at_offset(moment: datetime, minutes: int) -> datetime:
    """The moment as its speaker's clock showed it."""
    # The last day there is has no room for an offset.
    shifted = minutes and moment.year < 9999
    return moment.astimezone(timezone(timedelta(minutes=minutes)) if shifted else UTC)
