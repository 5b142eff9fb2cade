import json

from tests.support.mem0 import Mem0
from tests.transfer.uploading import upload

EXPORT = {
    "results": [
        {"id": "m1", "memory": "Likes figs", "user_id": "ana", "categories": ["food", "taste"]},
        {"id": "m2", "memory": "Likes figs", "userId": "b/n", "metadata": {"k": 1}},
        {"id": "m3", "memory": "Keeps bees", "user_id": "ana", "session_id": "r1"},
        {"id": "m4", "memory": "On trial", "user_id": "ana", "expiration_date": "2020-01-01"},
        {"id": "m5", "memory": "Answers in verse", "agent_id": "poet"},
    ]
}
SPLIT = {"dataset": "mem0:shared", "splitByUser": True}


async def test_each_user_s_memories_are_served_through_mem0_s_api(bare_service):
    api = await bare_service.project()
    mem0, counts = Mem0(api), {"ana": 3, "b/n": 1, "mem0:shared": 1}
    assert (await upload(api, EXPORT, dryRun=True, **SPLIT))["datasets"] == counts
    assert await mem0.listed({"user_id": "*"}) == []
    assert (await upload(api, EXPORT, **SPLIT))["imported"]["notes"] == 5
    assert await mem0.listed() == ["Keeps bees", "Likes figs"]
    assert await mem0.listed(categories=["food"]) == ["Likes figs"]
    assert await mem0.listed({"user_id": "*", "categories": {"contains": "TAST"}}) == ["Likes figs"]
    assert await mem0.listed({"run_id": "r1"}) == ["Keeps bees"]
    assert await mem0.listed({"agent_id": "poet"}) == ["Answers in verse"]
    [figs] = (await mem0.search("figs", {"user_id": "b/n"}))["results"]
    assert (figs["imported_id"], figs["metadata"]) == ("m2", {"k": 1})

    await mem0.call("DELETE", f"/v1/memories/{figs['id']}/")
    [bees] = (await mem0.list({"run_id": "r1"}))["results"]
    await mem0.call("PUT", f"/v1/memories/{bees['id']}/", {"text": "Kept bees"})
    assert (await upload(api, EXPORT, **SPLIT))["imported"]["notes"] == 0


async def test_nothing_is_stored_of_a_file_that_cannot_be_split(bare_service):
    api = await bare_service.project()
    bound = await api.with_key(dataset="ana")
    await upload(bound, EXPORT, status=403, dataset="ana", splitByUser=True)
    for record, cause in (
        ({"role": "user", "content": "Hi"}, "only a Mem0 memory"),
        ({"memory": "x", "user_id": "u" * 257}, "user_id"),
    ):
        refusal = await upload(api, [*EXPORT["results"], record], status=400, **SPLIT)
        assert cause in refusal["error"]
    assert await Mem0(api).listed() == []


async def test_the_command_needs_no_dataset(shell, new_database):
    (shell.folder / "mem0.json").write_text(json.dumps(EXPORT))
    settings = {"DATABASE_URL": await new_database(), "MEMSHELF_EMBEDDER": "none"}
    assert "--split-by-user" in shell.run("import", "mem0.json", code=2)
    said = shell.run("import", "mem0.json", "--split-by-user", **settings)
    assert "Imported 5 notes for 3 datasets." in said
