"""This process's Prometheus metrics. No label names a project, a dataset or a key."""

from prometheus_client import Counter, Gauge, Histogram

_WAITS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 5, 30)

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
CACHE_BYTES = Gauge("memshelf_search_cache_bytes", "The size of the cached corpora.")
