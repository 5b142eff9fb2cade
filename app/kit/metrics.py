"""This process's Prometheus metrics. No label names a project, a dataset or a key."""

import os

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
)
from prometheus_client.multiprocess import MultiProcessCollector

# Names the folder through which the processes of one `memshelf serve` add up their metrics.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)
_WAITS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 5, 30)

REQUESTS = Counter("memshelf_requests", "HTTP requests answered.", ["route", "status"])
REQUEST_SECONDS = Histogram(
    "memshelf_request_seconds", "Time to answer a request.", ["route"], buckets=_SECONDS
)
JOB_ATTEMPTS = Counter(
    "memshelf_job_attempts", "Attempts at jobs, by how they ended.", ["kind", "outcome"]
)
JOB_SECONDS = Histogram("memshelf_job_seconds", "Time of an attempt.", ["kind"], buckets=_SECONDS)
MODEL_SECONDS = Histogram(
    "memshelf_model_seconds", "Time of a call to a model.", ["kind", "service"], buckets=_SECONDS
)
MODEL_FAILURES = Counter(
    "memshelf_model_failures", "Calls to a model that failed.", ["kind", "service", "code"]
)
MODEL_TOKENS = Counter(
    "memshelf_model_tokens", "Tokens that models read and wrote.", ["kind", "service", "direction"]
)
LOOP_LAG = Histogram(
    "memshelf_event_loop_lag_seconds", "How late the event loop ran a timer.", buckets=_WAITS
)
WAIT_SECONDS = Histogram(
    "memshelf_wait_seconds", "Time spent waiting for a slot.", ["resource"], buckets=_WAITS
)
WAITS_GIVEN_UP = Counter("memshelf_waits_given_up", "Waits that reached their limit.", ["resource"])
CACHE_READS = Counter(
    "memshelf_search_cache_reads",
    "Reads of a corpus: a hit, an update in place, or a load from Postgres.",
    ["outcome"],
)
CACHE_BYTES = Gauge(
    "memshelf_search_cache_bytes", "The size of the cached corpora.", multiprocess_mode="livesum"
)


def registry() -> CollectorRegistry:
    if SHARED_FOLDER not in os.environ:
        return REGISTRY
    summed = CollectorRegistry()
    MultiProcessCollector(summed)  # type: ignore[no-untyped-call]
    return summed
