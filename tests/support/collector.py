"""An OTLP/HTTP receiver, which decodes its requests with OpenTelemetry's own protobuf classes."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@dataclass(frozen=True)
class Span:
    name: str
    trace: str
    id: str
    parent: str
    # Those of its resource too.
    attributes: dict


@dataclass
class Collector:
    url: str = ""
    bodies: list = field(default_factory=list)
    headers: list = field(default_factory=list)
    spans: list = field(default_factory=list)

    def take(self, body):
        self.bodies.append(body)
        for source in ExportTraceServiceRequest.FromString(body).resource_spans:
            for span in (span for scope in source.scope_spans for span in scope.spans):
                pairs = [*source.resource.attributes, *span.attributes]
                values = {p.key: getattr(p.value, p.value.WhichOneof("value")) for p in pairs}
                ids = (each.hex() for each in (span.trace_id, span.span_id, span.parent_span_id))
                self.spans.append(Span(span.name, *ids, values))

    def named(self, name, trace=None):
        return [span for span in self.spans if span.name == name and trace in (None, span.trace)]

    def ancestors(self, span):
        """Their names, nearest first."""
        by_id, names = {each.id: each for each in self.spans}, []
        while span := by_id.get(span.parent):
            names.append(span.name)
        return names


@contextmanager
def collecting():
    collector = Collector()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == "/v1/traces"
            collector.headers.append(self.headers)
            collector.take(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        collector.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield collector
        finally:
            server.shutdown()
