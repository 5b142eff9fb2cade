"""OpenTelemetry's SDK and OTLP exporter, which read the `OTEL_` variables for themselves."""

import logging
import os
import threading
from importlib.metadata import version

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, SERVICE_VERSION, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind, StatusCode, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

log = logging.getLogger(__name__)

_FLUSH_SECONDS = 3
_W3C = TraceContextTextMapPropagator()


class Exporter:
    def __init__(self) -> None:
        resource = Resource.create({SERVICE_VERSION: version("memshelf")})
        if str(resource.attributes[SERVICE_NAME]).startswith("unknown_service"):
            resource = resource.merge(Resource({SERVICE_NAME: "memshelf"}))
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        # It sends from a thread of its own, and drops spans when its queue is full.
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("memshelf")

    def start(self, name: str, kind: str, parent: Span | None, traceparent: str | None) -> Span:
        context = set_span_in_context(parent, Context()) if parent else Context()
        if traceparent:  # one that is malformed leaves the context as it is
            context = _W3C.extract({"traceparent": traceparent}, context)
        return self._tracer.start_span(name, context, SpanKind[kind])

    def mark_failed(self, span: Span, code: str) -> None:
        span.set_attribute("error.type", code)
        span.set_status(StatusCode.ERROR)

    def traceparent_of(self, span: Span) -> str | None:
        headers: dict[str, str] = {}
        _W3C.inject(headers, set_span_in_context(span, Context()))
        return headers.get("traceparent")

    def close(self) -> None:
        """The SDK alone would wait half a minute for a collector that is down."""
        flushing = threading.Thread(target=self._provider.shutdown, daemon=True)
        flushing.start()
        flushing.join(_FLUSH_SECONDS)
        if flushing.is_alive():
            log.warning("The last spans were dropped, as the collector did not take them in time")


def open_exporter() -> Exporter | None:
    """A platform may set these variables for every program, so bad ones do not stop the start."""
    try:
        _check_choices()
        return Exporter()
    except (ValueError, RuntimeError) as error:
        log.error("No traces will be sent. %s", error)
        return None


def _check_choices() -> None:
    exporters = os.environ.get("OTEL_TRACES_EXPORTER", "otlp").lower().split(",")
    if "otlp" not in map(str.strip, exporters):
        raise ValueError("OTEL_TRACES_EXPORTER must be otlp or none.")
    names = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
    name = next((each for each in names if each in os.environ), None)
    if name and (protocol := os.environ[name].strip().lower()) != "http/protobuf":
        raise ValueError(
            f"{name} is {protocol}, and Memshelf sends OTLP only as http/protobuf. Set it to that, "
            "and give the collector's HTTP port as the endpoint: usually 4318, where gRPC has 4317."
        )
