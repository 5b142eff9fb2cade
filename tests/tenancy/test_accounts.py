import re
from uuid import uuid4

import pytest

from tests.support.service import bearer


@pytest.fixture
async def user(service):
    credentials = {"username": f"ops-{uuid4().hex[:6]}", "password": "first password"}
    created = await service.operator("POST", "/dashboard/users", credentials, 201)
    return created["user"] | credentials


async def log_in(service, user, password=None):
    body = {"username": user["username"], "password": password or user["password"]}
    return await service.http.post("/auth/login", json=body)


async def me(service, login):
    return await service.http.get("/auth/me", headers=bearer(login.json()["token"]))


async def test_login_me_and_logout(service, user):
    login = await log_in(service, user)
    assert re.fullmatch(r"ms_sess_[0-9a-f]{64}", login.json()["token"])
    assert login.json()["usingDefaultPassword"] is False
    assert (await me(service, login)).json() == {
        "user": {"userId": user["id"], "username": user["username"]}
    }
    logout = await service.http.post("/auth/logout", headers=bearer(login.json()["token"]))
    assert logout.status_code == 204
    assert (await me(service, login)).json()["error"] == "Session has been revoked"


async def test_unknown_user_and_wrong_password_look_alike(service, user):
    replies = [
        await log_in(service, user, "wrong"),
        await log_in(service, user | {"username": "x"}),
    ]
    assert {(r.status_code, r.json()["error"]) for r in replies} == {
        (401, "Invalid username or password")
    }


async def test_login_expires_and_secrets_are_stored_hashed(service, real_hashes, user):
    login = await log_in(service, user)
    assert await service.tables_containing(login.json()["token"][8:]) == []
    [(stored,)] = await service.sql("SELECT password_hash FROM users WHERE id = :id", id=user["id"])
    assert re.fullmatch(r"\$scrypt\$ln=15,r=8,p=3\$[\w+/]+\$[\w+/]+", stored)
    await service.sql(
        "UPDATE logins SET expires_at = now() - interval '1s' WHERE user_id = :id", id=user["id"]
    )
    assert (await me(service, login)).json()["error"] == "Session has expired"


async def test_changing_a_password_ends_the_other_logins(service, user):
    mine, other = await log_in(service, user), await log_in(service, user)
    headers = bearer(mine.json()["token"])
    for current, status in (("wrong", 401), (user["password"], 204)):
        body = {"currentPassword": current, "newPassword": "second password"}
        assert (
            await service.http.post("/auth/password", json=body, headers=headers)
        ).status_code == status
    assert (await me(service, mine)).status_code == 200
    assert (await me(service, other)).status_code == 401
    assert (await log_in(service, user, "second password")).status_code == 200


async def test_users(service, user):
    taken = await service.operator("POST", "/dashboard/users", user, 409)
    assert taken["error"] == "Username already taken"
    admin, *others = (await service.operator("GET", "/dashboard/users"))["users"]
    assert user["id"] in [other["id"] for other in others]
    own = await service.operator("DELETE", f"/dashboard/users/{admin['id']}", status=400)
    assert "own account" in own["error"]
    await service.operator("DELETE", f"/dashboard/users/{user['id']}", status=204)
    await service.operator("DELETE", f"/dashboard/users/{user['id']}", status=404)


async def test_a_key_is_shown_once_noted_on_use_and_revocable(service, api):
    async def listed():
        keys = await service.operator(
            "GET", "/dashboard/api-keys", params={"projectId": api.project_id}
        )
        return keys["apiKeys"][0]

    key = await listed()
    assert key["keyPreview"] == f"{api.key[:10]}...{api.key[-4:]}"
    assert key["lastUsedAt"] is None
    await api.thread()
    assert (await listed())["lastUsedAt"]
    for _ in range(2):
        await service.operator("DELETE", f"/dashboard/api-keys/{key['id']}", status=204)
    assert (await listed())["revokedAt"]
    assert (await api.call("GET", "/v1/threads", status=401))["error"] == "API key has been revoked"


async def test_a_key_without_a_project_goes_to_the_default_one(service):
    created = await service.operator("POST", "/dashboard/api-keys", {"name": "k"}, 201)
    oldest = (await service.operator("GET", "/dashboard/projects"))["projects"][0]
    assert (oldest["name"], oldest["id"]) == ("default", created["apiKey"]["projectId"])
    await service.operator(
        "POST", "/dashboard/api-keys", {"name": "k", "projectId": str(uuid4())}, 404
    )


async def test_a_project_is_renamed_and_deleted_with_all_it_holds(service, api):
    await service.operator("PATCH", api.dashboard, {"name": "a", "description": "kept"})
    renamed = await service.operator("PATCH", api.dashboard, {"name": "b"})
    assert (renamed["project"]["name"], renamed["project"]["description"]) == ("b", "kept")
    await api.tell("I live in Quelimane")
    for _ in range(2):
        await service.operator("DELETE", api.dashboard, status=204)
    assert await service.tables_containing("Quelimane") == []
    await api.call("GET", "/v1/threads", status=401)


async def test_settings_merge_key_by_key(service, api):
    await api.configure(episodic={"maxRetries": 5})
    await api.configure(episodic={"autoEpisodeIntervalMs": None}, semantic={"factsInContext": 2})
    settings = (await service.operator("GET", f"{api.dashboard}/settings"))["settings"]
    assert settings["episodic"] == {
        "enabled": True,
        "autoEpisodeIntervalMs": None,
        "maxMessages": 100,
        "maxRetries": 5,
        "contextEpisodes": 3,
        "similarityWeight": 0.7,
        "recencyWeight": 0.3,
    }
    assert (settings["semantic"]["factsInContext"], settings["semantic"]["anchorVectorTopK"]) == (
        2,
        3,
    )
    thread = await api.get(
        f"/v1/threads/{await api.thread(settings={'episodic': {'maxMessages': 1}})}"
    )
    assert thread["settings"]["episodic"] == settings["episodic"] | {"maxMessages": 1}
    await service.operator(
        "PATCH", f"{api.dashboard}/settings", {"episodic": {"maxMessages": 1}}, 400
    )


async def test_health(service):
    assert (await service.http.get("/health")).json() == {
        "status": "ok",
        "services": {"postgres": "ok"},
    }
