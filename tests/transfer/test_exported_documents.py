import pytest

from app.transfer.importing.schemas import OTHER_VERSION
from tests.support.files import archive
from tests.support.handbook import EDITED, passages, put, sections
from tests.transfer.uploading import added, upload


async def test_an_export_restores_documents_whole_and_they_are_indexed_again(gemini):
    await put(gemini, metadata={"team": "hr"})
    await put(gemini, "long/parts.md", sections(450))
    exported = await gemini.export()
    assert [len(document["passages"]) for document in exported["documents"]] == [3, 450]
    await gemini.call("DELETE", gemini.path("recall"))
    assert await added(gemini, exported) == {"documents": 2}
    assert await gemini.export() == exported
    assert await added(gemini, exported) == {}
    await gemini.flush()
    assert (await gemini.get("/v1/embeddings"))["embedded"] == 453
    assert (await put(gemini, body=EDITED, status=200))["kept"] == 2


async def test_an_export_leaves_another_version_of_a_document_alone_and_says_so(plain):
    await put(plain)
    exported = await plain.export()
    await put(plain, body=EDITED, status=200)
    current = await passages(plain)
    assert (await upload(plain, exported))["passedOver"] == {OTHER_VERSION: 1}
    assert await passages(plain) == current


async def test_a_document_that_has_lost_a_passage_is_a_bad_record(plain):
    await put(plain)
    exported = await plain.export()
    exported["documents"][0]["passages"].pop()
    refused = await upload(plain, exported, status=400, dataset="copy")
    assert "document 1" in refused["error"]
    assert "3 passages" in refused["error"]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n%%EOF\n", ""),
        (archive({"word/document.xml": "<w/>", "customXml/item.txt": "Text"}), "a.docx"),
        (archive({"a.pdf": "%PDF-1.4"}), "a.zip"),
        ("<html><p>Hello</p></html>", "a.html"),
    ],
    ids=["pdf", "docx", "zip", "html"],
)
async def test_the_import_route_says_where_a_document_goes(plain, content, name):
    assert "PUT it to /v1/memory/documents/" in (await upload(plain, content, name, 400))["error"]
