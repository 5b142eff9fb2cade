"""An admin's reset of a password, and names with spaces around them."""

from uuid import uuid4


async def test_an_admin_resets_another_user_s_password(service):
    user, admin = await service.user(memberships=[]), await service.user()
    path = f"/dashboard/users/{user['id']}/password"
    password = (await service.operator("POST", path))["password"]
    assert (await service.http.get("/auth/me", headers=user["headers"])).status_code == 401
    assert (await service.log_in(user["username"])).status_code == 401
    assert (await service.log_in(user["username"], password)).is_success
    assert await service.tables_containing(password) == []
    logged = await service.operator("GET", "/dashboard/audit?action=reset_password&limit=1")
    assert logged["entries"][0]["details"]["username"] == user["username"]
    own = f"/dashboard/users/{admin['id']}/password"
    assert (await service.http.post(own, headers=admin["headers"])).status_code == 400


async def test_a_name_signs_in_as_it_is_shown_and_an_exact_one_comes_first(service):
    name = uuid4().hex

    async def signed_in(typed):
        return (await service.log_in(typed)).json()["user"]["username"]

    await service.user(username=f"{name} ")
    assert await signed_in(name) == f"{name} "
    await service.user(username=name)
    assert [await signed_in(typed) for typed in (name, f"{name} ")] == [name, f"{name} "]


async def test_spaces_around_a_name_buy_no_more_guesses(bare_service):
    name = uuid4().hex
    replies = [await bare_service.log_in(name + " " * count, "wrong") for count in range(11)]
    await bare_service.sql("DELETE FROM password_guesses")
    assert [reply.status_code for reply in replies] == [401] * 10 + [429]
