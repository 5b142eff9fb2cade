"""Requests that Schemathesis makes up from our own OpenAPI document never get a 500."""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.provider import Provider
from tests.support.handbook import put
from tests.support.routes import all_routes, seeded
from tests.support.service import running_service

OPTIONS = f"""--checks not_a_server_error --seed 1 --no-color --no-shrink --generation-database none
    --phases {os.environ.get("SCHEMATHESIS_PHASES", "fuzzing")} --suppress-health-check all
    --max-examples {os.environ.get("SCHEMATHESIS_EXAMPLES", "5")} --warnings off"""
# Each round has a project and a login of its own, since it takes away what the others need.
ACCOUNTS = "(log_out|delete_project|revoke_api_key|set_user_access|delete_user)"
ROUNDS = (
    f"^(?!{ACCOUNTS}|delete_|erase_|update_settings)",
    f"^(?!{ACCOUNTS})(delete_|erase_|update_settings)",
    f"^{ACCOUNTS}",
)
CONFIG = """
[auth]
auto-signup = false

[parameters]
{parameters}

[[operations]]
include-path-regex = "^/v1"
headers = {{ Authorization = "Bearer {key}" }}

[[operations]]
include-path-regex = "^/(auth|dashboard)"
headers = {{ Authorization = "{login}" }}

# It would look up made-up host names.
[[operations]]
include-operation-id = "create_webhook"
enabled = false
"""


async def successes(service):
    """How often each route has answered with a 2xx."""
    families = text_string_to_metric_families((await service.http.get("/metrics")).text)
    [requests] = [family for family in families if family.name == "memshelf_requests"]
    return {s.labels["route"]: s.value for s in requests.samples if s.labels["status"][0] == "2"}


async def test_no_request_gets_a_500(new_database, tmp_path):
    async with Provider().serving() as environment:
        settings = {name.removeprefix("MEMSHELF_").lower(): v for name, v in environment.items()}
        async with running_service(await new_database(), **settings) as service:
            routes, tested, reached = await all_routes(service), "", set()
            for operations in ROUNDS:
                # The last round may have found the admin in a list, and changed their password.
                await service.sql("UPDATE logins SET revoked_at = NULL RETURNING id")
                api, ids = await seeded(service)
                ids["projectId"] = api.project_id
                known = "\n".join(f'"path.{name}" = {json.dumps(v)}' for name, v in ids.items())
                await put(api, ids["name"])
                login = (await service.user())["headers"]["Authorization"]
                config = CONFIG.format(parameters=known, key=api.key, login=login)
                (tmp_path / "schemathesis.toml").write_text(config)
                before = await successes(service)
                process = await asyncio.create_subprocess_exec(
                    *(Path(sys.executable).with_name("schemathesis"), "run", *OPTIONS.split()),
                    *("--report-junit-path", "junit.xml", f"{service.url}/openapi.json"),
                    *("--include-operation-id-regex", operations),
                    cwd=tmp_path,
                    stdout=asyncio.subprocess.PIPE,
                )
                output, _ = await process.communicate()
                assert process.returncode == 0, output.decode()[-8000:]
                tested += (tmp_path / "junit.xml").read_text()
                after = await successes(service)
                reached |= {route for route in after if after[route] != before.get(route)}
    tested = re.sub(r"(document|brief)s/{name}", r"\1s/{\1}", tested)  # as `all_routes` has it
    missed = [route for route in routes if f'"{" ".join(route)}"' not in tested]
    assert missed == [("POST", "/dashboard/projects/{projectId}/webhooks")]
    # It proves little unless most of the requests get past the credentials and the ids.
    assert len(reached) > len(routes) * 2 / 3
