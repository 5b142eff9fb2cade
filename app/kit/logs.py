"""The process's log, on standard error: JSON lines, or text for a terminal."""

import logging
import traceback

import structlog
from structlog.typing import EventDict

_MAX_CAUSES = 5


def configure_logs(level: str, *, as_json: bool) -> None:
    text = structlog.dev.ConsoleRenderer(colors=False, repr_native_str=True)
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[
                structlog.processors.TimeStamper("iso"),
                structlog.stdlib.add_log_level,
                structlog.stdlib.add_logger_name,
                structlog.contextvars.merge_contextvars,
                _add_fields,
                _trace_without_messages,
            ],
            processor=structlog.processors.JSONRenderer() if as_json else text,
        )
    )
    # Libraries stay at "warning", since below it some of them log whole requests.
    logging.basicConfig(handlers=[handler], level="WARNING")
    logging.getLogger("app").setLevel(level.upper())
    logging.captureWarnings(True)


def fields(**values: object) -> dict[str, object]:
    """For a log call's `extra`. Each value that is not None becomes a field of the line."""
    return {"fields": {name: value for name, value in values.items() if value is not None}}


def _add_fields(_logger: object, _name: str, event: EventDict) -> EventDict:
    event.update(getattr(event["_record"], "fields", {}))
    return event


def _trace_without_messages(_logger: object, _name: str, event: EventDict) -> EventDict:
    """An exception's message may quote a password or users' text. Its type and frames cannot."""
    _, error, _ = event.pop("exc_info", (None, None, None))
    lines: list[str] = []
    for _ in range(_MAX_CAUSES):
        if error is None:
            break
        name = f"{type(error).__module__}.{type(error).__qualname__}"
        lines = [*traceback.format_tb(error.__traceback__), f"{name}\n", *lines]
        error = error.__cause__ or error.__context__
    if lines:
        event["exception"] = "".join(lines)
    return event
