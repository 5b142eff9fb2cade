"""Each comparison can fail: a snapshot is changed, and the break is named."""

import pytest

from tests.released.losses import lost_rows, lost_values
from tests.released.narrowing import narrowings
from tests.released.releases import HERE, read
from tests.released.tables import execute, load_dump, rows_of

RELEASE = HERE / "e08afe2"
GONE = object()
RECALL = "schemas|RecallRequest|properties"
THREADS = "entries|GET /v1/threads"
FLAGS = "entries|memshelf import|accepts"
VARIABLES = "entries|environment|accepts|properties"
TEXT, NULL = {"type": "string"}, {"type": "null"}

# The snapshot, the path to a value in it, what that becomes, and what the complaint must say.
BREAKS = [
    ("routes", "entries|GET /metrics", GONE, "GET /metrics: is gone"),
    ("routes", "entries|GET /dashboard/v1/jobs", GONE, "GET /dashboard/v1/jobs: is gone"),
    ("routes", "entries|GET /health|security", [{"login": []}], "security was None"),
    ("routes", f"{THREADS}|accepts|properties|query tag", GONE, "query tag: is gone"),
    ("routes", f"{THREADS}|accepts|required", ["query tag"], "query tag: is now required"),
    ("routes", "entries|POST /auth/logout|returns|properties|204", GONE, "204: is gone"),
    ("routes", f"{RECALL}|rerank", GONE, "rerank: is gone"),
    ("routes", "schemas|RecallRequest|required", ["dataset", "new"], "new: is now required"),
    ("routes", "schemas|RecallRequest|additionalProperties", False, "{}: lost the type anything"),
    ("routes", f"{RECALL}|include|items|enum", ["raw"], "include[]: lost the value 'notes'"),
    ("routes", f"{RECALL}|query", TEXT, "query: lost the type null"),
    ("routes", f"{RECALL}|minConfidence|anyOf|0|type", "integer", "lost the type number"),
    ("routes", f"{RECALL}|noteLimit|maximum", 99, "maximum is tighter, at 99"),
    ("routes", f"{RECALL}|noteLimit|exclusiveMinimum", 1, "minimum is tighter, at 1"),
    ("routes", f"{RECALL}|dataset|maxLength", 255, "maxLength is tighter"),
    ("routes", f"{RECALL}|include|maxItems", 3, "maxItems is tighter"),
    ("routes", f"{RECALL}|dataset|pattern", "^a", "pattern is now"),
    ("routes", f"{RECALL}|dataset|enum", ["a"], "takes only"),
    ("routes", "schemas|NoteSettings-Input|properties|maxChars", GONE, "notes > maxChars: is gone"),
    ("routes", "schemas|FactRead|properties|subject", GONE, "facts[] > subject: is gone"),
    ("routes", "schemas|FactRead|properties|validAt", TEXT, "is no longer a date-time"),
    ("routes", "schemas|Recall|required", [], "context: is now optional"),
    ("routes", "schemas|Recall|properties|context", {"anyOf": [TEXT, NULL]}, "may now be null"),
    ("routes", "schemas|NotCompacted|properties|message", GONE, "message: is gone"),
    ("metrics", "entries|memshelf_jobs|kind", "counter", "kind was 'gauge'"),
    ("mcp", "entries|tool save_memory", GONE, "tool save_memory: is gone"),
    ("mcp", "entries|tool query_memory|accepts|properties|query", GONE, "query: is gone"),
    ("commands", "entries|memshelf doctor", GONE, "memshelf doctor: is gone"),
    ("commands", f"{FLAGS}|properties|--no-wait", GONE, "--no-wait: is gone"),
    ("commands", f"{FLAGS}|required", ["--project"], "--project: is now required"),
    ("environment", f"{VARIABLES}|GOOGLE_API_KEY", GONE, "GOOGLE_API_KEY: is gone"),
    ("environment", f"{VARIABLES}|MEMSHELF_WORKERS|minimum", 1, "minimum is tighter"),
    ("python-sdk", "entries|AsyncMemshelf.recall", GONE, "AsyncMemshelf.recall: is gone"),
    ("python-sdk", "entries|Memshelf.recall|accepts|properties|**", GONE, "**: is gone"),
    ("python-sdk", "entries|Memshelf.flush|accepts|properties|argument 2|const", "x", "timeout_ms"),
    ("python-sdk", "schemas|types.Prune|required", ["dryRun"], "dryRun: is now required"),
    ("python-sdk", "schemas|types.ErrorBody|required", [], "code: is now optional"),
    ("typescript-sdk", "entries|MemorySoda", GONE, "MemorySoda: is gone"),
    ("typescript-sdk", "schemas|Options|properties|timeout", GONE, "timeout: is gone"),
    ("typescript-sdk", "entries|Memshelf.listJobs|returns|properties|iterated", GONE, "iterated"),
    ("data-folder", "entries|memshelf/postgres|version", "19", "version was '18'"),
]
ADDITIONS = [
    ("routes", "entries|GET /v1/new", {}),
    ("routes", f"{RECALL}|new", TEXT),
    ("routes", "schemas|RecallRequest|required", []),
    ("routes", f"{RECALL}|include|items", TEXT),
    ("routes", f"{RECALL}|noteLimit", {"anyOf": [{"type": "number", "maximum": 200}, NULL]}),
    ("routes", f"{THREADS}|returns|properties|206", {}),
    ("routes", "schemas|Recall|properties|new", TEXT),
    ("routes", "schemas|Recall|properties|synthesis", TEXT),
    ("routes", "schemas|Services|properties|postgres|enum", ["ok", "error", "slow"]),
    ("commands", f"{FLAGS}|properties|--new", TEXT),
    ("python-sdk", "schemas|types.Prune|properties|new", TEXT),
    ("python-sdk", "schemas|types.Snapshot|required", ["watermark", "new"]),
    ("typescript-sdk", "entries|Memshelf.health|accepts|properties|argument 1", TEXT),
]


def changed(original, path, value):
    step, _, rest = path.partition("|")
    key, result = int(step) if isinstance(original, list) else step, original.copy()
    if rest:
        result[key] = changed(original[key], rest, value)
    elif value is GONE:
        del result[key]
    else:
        result[key] = value
    return result


@pytest.mark.parametrize(("name", "path", "value", "complaint"), BREAKS)
def test_a_narrowing_is_named(name, path, value, complaint):
    released = read(RELEASE, name)
    assert complaint in "\n".join(narrowings(released, changed(released, path, value)))


@pytest.mark.parametrize(("name", "path", "value"), ADDITIONS)
def test_an_addition_passes(name, path, value):
    released = read(RELEASE, name)
    assert narrowings(released, changed(released, path, value)) == []


def test_a_loss_from_a_reply_or_an_export_is_named():
    export = read(RELEASE, "export-1")

    def losses(path, value):
        return lost_values(export, changed(export, path, value), "ana")

    assert losses("notes|0|new", 1) == []
    assert losses("notes|0|title", GONE) == ["ana > notes[0] > title: is gone"]
    assert losses("notes|0|dated", 1) == ["ana > notes[0] > dated: was True, and is 1"]
    assert losses("threads|0|messages|0", GONE) == [
        "ana > threads[0] > messages: had 3 items, and has 2"
    ]


async def test_a_lost_table_column_row_or_value_is_named(new_database):
    url = await new_database(migrated=False)
    await load_dump(url, RELEASE)
    recorded = await rows_of(url)
    await execute(url, "CREATE TABLE more (id int); ALTER TABLE users ADD email text")
    assert lost_rows(recorded, await rows_of(url)) == []
    await execute(
        url,
        """DROP TABLE memberships; ALTER TABLE webhooks DROP secret; DELETE FROM idempotency_keys;
        UPDATE users SET role = 'admin' WHERE username = 'vic'""",
    )
    losses = lost_rows(recorded, await rows_of(url))
    assert sorted((loss.split()[0], loss.rpartition(")")[2]) for loss in losses) == [
        ("idempotency_keys", ": is gone"),
        ("memberships:", "memberships: is gone"),
        ("users", " > role: was 'limited', and is 'admin'"),
        ("webhooks", " > secret: is gone"),
    ]
