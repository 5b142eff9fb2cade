"""Projects, users, keys and logins of each sort."""

from tests.released.recording.release import ADMIN_PASSWORD

PASSWORDS = {"admin": ADMIN_PASSWORD, "mia": "pässword of mia", "vic": "password of vic"}
# As far off as the API allows, so that nothing expires while the release is supported.
_CENTURY_DAYS = 36_500
_SETTINGS = {
    "episodic": {"autoEpisodeIntervalMs": None, "maxRetries": 0},
    "semantic": {"factsInContext": 12},
    "retention": {"maxAgeDays": _CENTURY_DAYS, "keepQueries": True},
    "notes": {"pruneAfterDays": _CENTURY_DAYS, "refusePatterns": ["top secret"]},
}


async def write_accounts(release):
    """Return the id of the main project."""
    call, tokens = release.call, release.tokens

    async def log_in(name):
        body = {"username": name, "password": PASSWORDS[name]}
        return (await call("POST /auth/login", body))["token"]

    tokens["admin"] = await log_in("admin")
    body = {"name": "Shop", "description": "The main project"}
    project = (await call("POST /dashboard/projects", body))["project"]["id"]
    await call(f"PATCH /dashboard/projects/{project}/settings", _SETTINGS)

    for name, role in (("mia", "member"), ("vic", "viewer")):
        user = {"username": name, "password": PASSWORDS[name]}
        user["memberships"] = [{"projectId": project, "role": role}]
        await call("POST /dashboard/users", user)
        tokens[name] = await log_in(name)
    tokens["ended login"] = await log_in("mia")
    await call("POST /auth/logout", who="ended login")

    narrow = {"readOnly": True, "dataset": "ana", "expiresAt": "2999-01-01", "rateLimit": 1000}
    for name, limits in (("key", {}), ("narrow key", narrow), ("revoked key", {})):
        made = await call("POST /dashboard/api-keys", {"name": name, "projectId": project} | limits)
        tokens[name] = made["key"]
    await call(f"DELETE /dashboard/api-keys/{made['apiKey']['id']}")
    tokens["other project's key"] = release.run("create-key").strip()

    await release.http.post("/auth/login", json={"username": "vic", "password": "a wrong one"})
    return project
