"""OpenTelemetry spans. Unless a collector is set, they do nothing and its SDK is not imported.

A span's name and attributes are the program's own words, ids and numbers, and never a user's text.
The tracer and the current span are not OpenTelemetry's global ones, since libraries would then add
spans of their own, and those hold URLs and exceptions' messages.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Literal

from app.kit.errors import MemshelfError

if TYPE_CHECKING:
    from opentelemetry.trace import Span as SdkSpan

    from app.kit.trace_export import Exporter

Kind = Literal["INTERNAL", "SERVER", "CLIENT", "CONSUMER"]
Attributes = Mapping[str, str | int | None]

_exporter: "Exporter | None" = None
_current: ContextVar["SdkSpan | None"] = ContextVar("span", default=None)


class Span:
    def __init__(self, recorded: "SdkSpan | None" = None) -> None:
        self._recorded = recorded

    def rename(self, name: str) -> None:
        if self._recorded:
            self._recorded.update_name(name)

    def set(self, attributes: Attributes) -> None:
        if self._recorded:
            self._recorded.set_attributes({k: v for k, v in attributes.items() if v is not None})

    def fail(self, code: str) -> None:
        if self._recorded and _exporter:
            _exporter.mark_failed(self._recorded, code)

    def end(self) -> None:
        if self._recorded:
            self._recorded.end()


_NO_SPAN = Span()


@contextmanager
def exporting() -> Iterator[None]:
    """Sends spans while the block runs, if the `OTEL_` variables ask for it, and then the rest."""
    global _exporter
    if _is_wanted():
        from app.kit.trace_export import open_exporter

        _exporter = open_exporter()
    try:
        yield
    finally:
        if _exporter:
            _exporter.close()
        _exporter = None


def _is_wanted() -> bool:
    def given(name: str) -> str:
        return os.environ.get(f"OTEL_{name}", "").strip().lower()

    chosen = given("TRACES_EXPORTER")
    endpoint = given("EXPORTER_OTLP_TRACES_ENDPOINT") or given("EXPORTER_OTLP_ENDPOINT")
    return bool(chosen or endpoint) and chosen != "none" and given("SDK_DISABLED") != "true"


def is_on() -> bool:
    return _exporter is not None


@contextmanager
def span(name: str, kind: Kind = "INTERNAL", *, traceparent: str | None = None) -> Iterator[Span]:
    """A child of the span that `traceparent` names, or else of the current one, or a new trace."""
    if _exporter is None:
        yield _NO_SPAN
        return
    recorded = _exporter.start(name, kind, _current.get(), traceparent)
    opened, before = Span(recorded), _current.set(recorded)
    try:
        yield opened
    except Exception as error:
        opened.fail(error.code if isinstance(error, MemshelfError) else type(error).__name__)
        raise
    finally:
        _current.reset(before)
        opened.end()


def start_child(name: str, kind: Kind) -> Span | None:
    """A span that the caller ends. Outside a sampled trace there is none, as for idle polling."""
    parent = _current.get()
    if _exporter is None or parent is None or not parent.is_recording():
        return None
    return Span(_exporter.start(name, kind, parent, None))


@contextmanager
def paused() -> Iterator[None]:
    """Leaves the current trace, for polling that would only fill it."""
    before = _current.set(None)
    try:
        yield
    finally:
        _current.reset(before)


def traceparent() -> str | None:
    """Names the current span, to be stored with work that another process may do."""
    current = _current.get()
    return _exporter.traceparent_of(current) if _exporter and current else None
