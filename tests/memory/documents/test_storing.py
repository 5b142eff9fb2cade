import asyncio
import gc
import json
import tracemalloc

import pytest

from app.memory.documents import service as documents
from app.memory.documents.parser_process import MAX_DOCUMENT_BYTES, ReadDocument, ReadPassage
from app.memory.erasure.retention import apply_retention
from tests.support.handbook import EDITED, HANDBOOK, document_path, names, passages, put, sections
from tests.support.service import bearer
from tests.transfer.uploading import upload


@pytest.fixture
async def plain(bare_service):
    return await bare_service.project()


def counts(saved):
    return saved["added"], saved["kept"], saved["removed"]


async def embedded(api, model):
    """What the provider was given since this was last asked."""
    assert await api.flush() == {"pending": 0, "failed": 0}
    calls, model.requests["embed"] = model.requests["embed"], []
    return sorted(r["content"]["parts"][0]["text"] for call in calls for r in call["requests"])


async def test_a_document_is_put_read_and_listed(plain):
    saved = await put(plain, "hr/handbook.md", metadata={"team": "hr"})
    assert (saved["created"], counts(saved), saved["warnings"]) == (True, (3, 0, 0), [])
    document = saved["document"]
    assert (document["format"], document["size"]) == ("markdown", len(HANDBOOK))
    read = await plain.get(plain.path("documents", "/documents/hr%2Fhandbook.md"))
    assert read["document"] == document
    assert read["passages"][0]["headings"][-2:] == ["Refunds", "Pro plan"]
    assert [passage["position"] for passage in read["passages"]] == [0, 1, 2]
    listed = await plain.get(plain.path("documents", "/documents"))
    assert listed == {"documents": [document], "nextCursor": None}


async def test_the_list_is_filtered_and_paged(plain):
    assert await names(plain) == []
    teams = {"hr/a.md": "hr", "hr_b.md": "hr", "it/c.md": "it"}
    await asyncio.gather(*(put(plain, name, metadata={"team": teams[name]}) for name in teams))
    assert await names(plain, prefix="hr_") == ["hr_b.md"]
    assert await names(plain, where='{"not": {"team": "hr"}}') == ["it/c.md"]
    first = await plain.get(plain.path("documents", "/documents"), limit=2)
    rest = await names(plain, cursor=first["nextCursor"])
    assert sorted([document["name"] for document in first["documents"]] + rest) == sorted(teams)


async def test_only_what_changed_is_embedded_again(gemini, model):
    await put(gemini)
    first = await embedded(gemini, model)
    assert len(first) == 3
    assert "Handbook > Refunds > Pro plan: Customers" in first[0]
    before = await passages(gemini)

    moved = EDITED.replace("## Refunds", "## Welcome\n\nGlad to have you.\n\n## Refunds")
    saved = await put(gemini, body=moved, status=200)
    assert (saved["created"], counts(saved)) == (False, (2, 2, 1))
    edited, new = await embedded(gemini, model)
    assert "14 days" in edited
    assert "Glad" in new
    after = await passages(gemini)
    assert after[2:] == [kept | {"position": kept["position"] + 1} for kept in before[1:]]
    status = await gemini.get("/v1/embeddings")
    assert (status["total"], status["embedded"]) == (4, 4)


async def test_a_document_makes_no_facts_and_its_secrets_reach_no_provider(gemini, model):
    key = "ghp_" + "a1B2" * 9
    await put(gemini, "me.md", f"## Token {key}\n\nI live in Oslo. My token is {key}.")
    [text] = await embedded(gemini, model)
    assert (key in text, text.count("[masked]") >= 2) == (False, True)
    assert key in (await passages(gemini, "me.md"))[0]["content"]
    assert [job["kind"] for job in await gemini.jobs()] == ["documents.index"]
    assert await gemini.facts() == []


async def test_a_secret_is_masked_across_passages(gemini, model):
    # Of one case and few changes, so that no line looks like a secret by itself.
    body = "\n".join(["secretpart" * 6] * 40)
    pem = f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{body}\n-----END RSA PRIVATE KEY-----"
    forms = [pem, f"```\n{pem}\n```", f"DEPLOY_TOKEN={'7' + 'secretpart' * 150}"]
    text = "".join(f"## Deploy\n\n{form}\n\nAsk Ana.\n\n" for form in forms)
    await put(
        gemini, "keys.md", text + "## Deploy wifi\n\nThe password is:\n\n```\nsecretpart1\n```"
    )
    await gemini.call("POST", gemini.path("recall", "/import", "copy"), await gemini.export())
    await gemini.flush("copy")
    options = {"maxTokens": 8000, "passageLimit": 30}
    names = gemini.dataset, "copy"
    blocks = [await gemini.block("Deploy: ask Ana", dataset=name, **options) for name in names]
    assert [text for text in blocks + await embedded(gemini, model) if "secretpart" in text] == []
    assert all("Ask Ana." in block and "[masked]" in block for block in blocks)
    assert "secretpart" in str(await passages(gemini, "keys.md"))


async def recalled(api, query):
    found = (await api.recall(query, include=["documents"]))["documents"]
    return [passage["content"] for passage in found]


async def test_a_passage_is_found_by_its_headings_and_its_document_s_title_or_name(plain):
    await put(plain, "a.md", "# Elephant\n\n## Tusks\n\nThey are long.")
    await put(plain, "walrus.txt", "It swims.")
    assert await recalled(plain, "elephant") == await recalled(plain, "tusks") == ["They are long."]
    assert await recalled(plain, "walrus") == ["It swims."]


async def test_every_recall_during_replacements_sees_exactly_one_version(plain):
    async def replace():
        for body in (EDITED, HANDBOOK, EDITED):
            await put(plain, body=body, status=200)

    await put(plain)
    replacing, sizes = asyncio.create_task(replace()), set()
    while not replacing.done():
        sizes.add(len(await recalled(plain, "money back")))
    await replacing
    assert sizes == {1}
    assert "14 days" in (await recalled(plain, "money back"))[0]


async def test_the_same_file_is_not_read_again_but_takes_new_metadata(plain, monkeypatch):
    first = await put(plain, metadata={"v": 1})
    with monkeypatch.context() as patch:
        patch.setattr(documents, "read_document", None)
        again = await put(plain, status=200)
        assert (again["document"], counts(again)) == (first["document"], (0, 3, 0))
        await put(plain, status=200, metadata={"v": True})
        assert await names(plain, where='{"v": true}') == ["handbook.md"]
        assert (await put(plain, status=200, metadata={"v": 2}))["document"]["metadata"] == {"v": 2}
    assert (await put(plain, body=EDITED, status=200))["document"]["metadata"] == {"v": 2}
    assert (await put(plain, body=EDITED, status=200, metadata={}))["document"]["metadata"] is None


async def test_the_same_bytes_are_read_anew_by_a_later_parser(plain, monkeypatch):
    async def as_it_was_read(name, body, content_type):
        return ReadDocument("markdown", None, None, [ReadPassage((), None, "50 g")])

    with monkeypatch.context() as patch:
        patch.setattr(documents, "read_document", as_it_was_read)
        patch.setattr(documents, "PARSER_VERSION", None)
        await put(plain, body="50 µg")
    assert counts(await put(plain, body="50 µg", status=200)) == (1, 0, 1)


async def test_a_refused_file_leaves_memory_at_once(plain):
    body = b"%PDF-1.7\n" + bytes(8 * 2**20)
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(4):
            await put(plain, "scan.pdf", body, status=400)
        held = tracemalloc.take_snapshot().statistics("filename")
    finally:
        tracemalloc.stop()
        gc.enable()
    assert sum(each.size for each in held if "pathlib" in str(each)) < len(body)


async def test_the_same_bytes_as_another_type_are_read_again(plain):
    body = "Text\n# Title\nText"
    assert (await put(plain, "page", body))["document"]["format"] == "text"
    saved = await put(plain, "page", body, 200, headers={"content-type": "text/markdown"})
    assert saved["document"]["format"] == "markdown"


async def test_repeated_passages_pair_up(plain):
    part, other = "## Note\n\nMind the gap.\n\n", "## Other\n\nText.\n\n"
    await put(plain, "a.md", part + other + part + other + part)
    assert counts(await put(plain, "a.md", other + part + other + part, 200)) == (0, 4, 1)
    stored = [(each["position"], each["content"]) for each in await passages(plain, "a.md")]
    assert stored == list(enumerate(["Text.", "Mind the gap."] * 2))


async def test_concurrent_puts_leave_one_whole_version_and_no_reader_sees_a_mix(plain):
    def versions_in(found):
        return len(found), len({passage["content"].split()[2] for passage in found})

    path = document_path(plain, "a.md")
    puts = asyncio.gather(
        *(plain.send("PUT", path, content=sections(250, f"v{n}")) for n in range(4))
    )
    seen = set()
    while not puts.done():
        reply = await plain.send("GET", path, params={"limit": 500})
        if seen or reply.status_code == 200:
            seen.add(versions_in(reply.json()["passages"]))
    assert sorted(reply.status_code for reply in await puts) == [200, 200, 200, 201]
    assert seen | {versions_in(await passages(plain, "a.md"))} == {(250, 1)}


async def test_a_passage_that_moves_to_another_page_is_kept_and_read_from_there(plain, monkeypatch):
    async def read_pages(name, body, content_type):
        pages = list(enumerate(body.decode().split("\f"), 1))
        found = [ReadPassage((), page, text) for page, text in pages if text]
        return ReadDocument(format="pdf", title=None, pages=len(pages), passages=found, warnings=[])

    async def starting(**where):
        read = await plain.get(document_path(plain, "a.pdf"), **where)
        return [(passage["page"], passage["content"]) for passage in read["passages"]]

    monkeypatch.setattr(documents, "read_document", read_pages)
    await put(plain, "a.pdf", "One\fTwo\fThree")
    _, two, three = await passages(plain, "a.pdf")
    assert counts(await put(plain, "a.pdf", "One\f\fTwo", 200)) == (0, 2, 1)
    assert await starting(page=2) == await starting(passageId=two["passageId"]) == [(3, "Two")]
    assert await starting(page=4) == []
    gone = {"passageId": three["passageId"]}
    await plain.call("GET", document_path(plain, "a.pdf"), status=404, params=gone)


async def test_pages_of_two_versions_are_never_joined(plain):
    await put(plain, "long.md", sections(1200))
    path, read, cursor = document_path(plain, "long.md"), [], {}
    while True:
        page = await plain.get(path, limit=500, **cursor)
        read += [passage["content"] for passage in page["passages"]]
        if page["nextCursor"] is None:
            break
        cursor = {"cursor": page["nextCursor"]}
    assert read == [f"This is item number {n}." for n in range(1200)]
    assert counts(await put(plain, "long.md", "Preface.\n\n" + sections(1199), 200)) == (1, 1199, 1)
    assert (await plain.call("GET", path, status=409, params=cursor))["code"] == "document_replaced"


@pytest.mark.parametrize(
    ("body", "headers", "code"),
    [
        (b"", {}, "document_empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "unsupported_format"),
        (b"--x\r\n\r\nHi\r\n--x--", {"content-type": "multipart/form-data"}, "unsupported_format"),
    ],
    ids=["empty", "picture", "form"],
)
async def test_the_earlier_version_stays_when_a_file_is_refused(plain, body, headers, code):
    await put(plain)
    before = await plain.export()
    assert (await put(plain, body=body, status=400, metadata={"a": 1}, headers=headers))[
        "code"
    ] == code
    assert await plain.export() == before


async def test_a_file_may_pass_the_limit_of_other_bodies_but_not_its_own(plain):
    assert (await put(plain, body=HANDBOOK + " " * 2**20))["created"]

    async def endless():
        for _ in range(MAX_DOCUMENT_BYTES // 2**20 + 1):
            yield b"x" * 2**20

    assert (await put(plain, body=endless(), status=413))["code"] == "document_too_large"
    address = plain.service.http.base_url
    reader, writer = await asyncio.open_connection(address.host, address.port)
    writer.write(
        f"PUT {document_path(plain, 'a.pdf')} HTTP/1.1\r\nHost: a\r\n"
        f"Authorization: Bearer {plain.key}\r\n"
        f"Content-Length: {MAX_DOCUMENT_BYTES + 1}\r\n\r\n".encode()
    )
    assert b" 413 " in await reader.readline()
    writer.close()


@pytest.mark.parametrize(
    "name", ["", "a%0A", "a%00b", "a//b", "a/", "a%2F..%2Fb", "%FF", "a" * 513]
)
async def test_a_name_that_could_not_be_asked_for_again_is_refused(plain, name):
    path = plain.path("documents", f"/documents/{name}")
    refused = await plain.call("PUT", path, status=400, content=HANDBOOK)
    assert refused["issues"][0]["path"] == ["name"]


async def test_a_name_keeps_its_signs_however_its_accents_are_spelt(plain):
    await put(plain, "50%2F off? #1/cafe\u0301.md")
    assert await names(plain) == ["50%2F off? #1/caf\xe9.md"]
    assert await passages(plain, "50%2F off? #1/caf\xe9.md")


@pytest.mark.parametrize("metadata", ["team=hr", "[1]", '{"a": NaN}'])
async def test_metadata_must_be_a_json_object(plain, metadata):
    path, params = document_path(plain, "a.md"), {"metadata": metadata}
    refused = await plain.call("PUT", path, status=400, content=HANDBOOK, params=params)
    assert refused["issues"][0]["path"][0] == "metadata"


async def test_an_operator_reaches_documents_and_sees_them_counted(plain):
    path, operator = document_path(plain, "a/b.md"), plain.service.operator
    large = HANDBOOK + " " * 2**20
    await operator("PUT", plain.dashboard + path, status=201, content=large)
    await operator(
        "PUT", f"/dashboard{path}", content=large, params={"projectId": plain.project_id}
    )
    [row] = (await operator("GET", f"{plain.dashboard}/browse/datasets"))["datasets"]
    assert row["documentCount"] == 1
    assert (await operator("GET", f"{plain.dashboard}/usage"))["memory"]["documents"] == 1
    read_only = await plain.with_key(readOnly=True)
    for method in ("PUT", "DELETE"):
        reply = await plain.service.http.request(method, path, headers=bearer(read_only.key))
        assert reply.json()["code"] == "read_only"


@pytest.mark.parametrize("what", ["document", "dataset", "project"])
async def test_erasure_leaves_no_trace(api, what):
    word, service = f"Quagga{what}", api.service
    saved = await put(api, f"{word}.md", f"## {word}\n\nThe {word} is extinct.", metadata={word: 1})
    await api.flush()
    ids = [passage["passageId"] for passage in await passages(api, f"{word}.md")]
    await api.recall(word, include=["notes"])
    assert {"documents", "recall_logs"} < set(await service.tables_containing(word))
    assert "document_vectors" in await service.tables_containing(ids[0])
    if what == "project":
        await service.operator("DELETE", api.dashboard, status=204)
    elif what == "dataset":
        assert (await api.call("DELETE", api.path("recall")))["deleted"]["documents"] == 1
    else:
        await api.call("DELETE", document_path(api, f"{word}.md"))
        await api.call("DELETE", document_path(api, f"{word}.md"), status=404)
        [(details,)] = await service.sql(
            "SELECT details::text FROM audit_log "
            "WHERE action = 'erase_document' AND project_id = :id",
            id=api.project_id,
        )
        assert json.loads(details) == {"documentId": saved["document"]["documentId"]}
    assert await service.tables_containing(word) == []
    assert await service.tables_containing(ids[0]) == []


async def test_retention_does_not_expire_documents(plain):
    await put(plain)
    await plain.configure(episodic={"enabled": False})
    await plain.add(await plain.thread(), "An old message", "2020-01-01")
    exported = await plain.export()
    [document] = exported["documents"]
    for row in (document, *document["passages"]):
        row |= {key: "2020-01-01T00:00:00.000Z" for key in row if key.endswith("At")}
    await plain.call("DELETE", plain.path("recall"))
    await upload(plain, exported)
    await plain.configure(retention={"maxAgeDays": 1})
    await apply_retention(plain.service.runtime, plain.project_id)
    left = await plain.export()
    assert [message for thread in left["threads"] for message in thread["messages"]] == []
    assert left["documents"] == [document]
