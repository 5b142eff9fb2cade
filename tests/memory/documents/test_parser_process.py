import asyncio
import signal
import subprocess
import sys

import psutil
import pytest

from app.kit.errors import Unavailable
from app.kit.slots import current_tenant
from app.memory.documents import parser_process as reading
from app.memory.documents.parser_process import ReadPassage, UnreadableDocument, read_document
from tests.support.files import Pdf, archive, docx
from tests.support.service import eventually

# It takes many seconds, and far longer than any test lets it run.
SLOW = b"- a\n" * 2_000_000


@pytest.fixture
def readers(monkeypatch):
    """The processes that have been started."""
    started, start = [], reading._start

    def recording():
        started.append(start())
        return started[-1]

    monkeypatch.setattr(reading, "_start", recording)
    return started


async def test_a_document_or_its_refusal_comes_back_from_the_process():
    pdf = Pdf()
    pdf.heading("Rückgabe")
    pdf.paragraph("Within 14 days of the order.")
    found = await read_document("terms\n.pdf", pdf.file(), None)
    assert (found.format, found.title, found.pages) == ("pdf", "Rückgabe", 1)
    assert found.passages == [ReadPassage(("Rückgabe",), 1, "Within 14 days of the order.")]
    with pytest.raises(UnreadableDocument, match=r"terms\.pdf is damaged") as refused:
        await read_document("terms.pdf", pdf.file()[:300], None)
    assert (refused.value.status, refused.value.code) == (400, "document_damaged")


async def test_a_page_with_thousands_of_unclosed_tags_reads():
    found = await read_document("a.html", b"<div>" * 3000 + b"Deep.", None)
    assert found.passages[0].text == "Deep."


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [
        ("MAX_DOCUMENT_BYTES", 2**20, "larger than 1 MB"),
        ("MAX_SECONDS", 0.2, "more than 0.2 s"),
        ("MAX_MEMORY_BYTES", 60 * 2**20, "more than 60 MB of memory"),
    ],
)
async def test_a_reader_that_passes_a_cap_is_killed(monkeypatch, readers, limit, value, words):
    monkeypatch.setattr(reading, limit, value)
    with pytest.raises(UnreadableDocument, match=words) as refused:
        await read_document("a.md", SLOW, None)
    assert (refused.value.status, refused.value.code) == (413, "document_too_large")
    await eventually(lambda: all(each.returncode == -signal.SIGKILL for each in readers))


async def test_one_tenant_cannot_take_every_reader_and_cancelling_kills_its_own(readers):
    async def read_as(tenant, body):
        current_tenant.set(tenant)
        return await read_document("a.md", body, None)

    greedy = [asyncio.create_task(read_as("greedy", SLOW)) for _ in range(5)]
    await eventually(lambda: len(readers) == 2)
    assert (await asyncio.create_task(read_as("other", b"Hi"))).passages[0].text == "Hi"
    assert len(readers) == 3
    for task in greedy:
        task.cancel()
    await eventually(lambda: [each.returncode for each in readers] == [-signal.SIGKILL] * 2 + [0])


@pytest.mark.parametrize(
    ("cause", "error"), [(signal.SIGSEGV, UnreadableDocument), (signal.SIGKILL, Unavailable)]
)
async def test_a_reader_has_no_credentials_and_its_death_is_an_error(
    monkeypatch, readers, cause, error
):
    monkeypatch.setenv("GEMINI_API_KEY", "not a real key")
    task = asyncio.create_task(read_document("a.md", SLOW, None))
    await eventually(lambda: readers and psutil.Process(readers[0].pid).memory_info().rss > 40e6)
    assert "GEMINI_API_KEY" not in psutil.Process(readers[0].pid).environ()
    readers[0].send_signal(cause)
    with pytest.raises(error):
        await task


def test_a_reader_loads_none_of_the_servers_libraries():
    modules = ", ".join(
        f"app.memory.documents.parsing.{name}"
        for name in ("__main__", "pdf", "office.document", "markdown")
    )
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pydantic", "sqlalchemy", "numpy", "asyncio", "app.kit"}.intersection(loaded)


async def test_reading_makes_no_connection():
    """Each file points at a server of our own, in every way that its format has."""
    calls = []
    server = await asyncio.start_server(lambda *_: calls.append(1), "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/a"
    pdf = Pdf()
    pdf.paragraph("Hello.")
    pdf.link(72, 72, 50, 12, url)
    pdf.add_page()
    pdf.scan()
    linked = f'<w:p><w:fldSimple w:instr="INCLUDEPICTURE {url}"/><w:r><w:t>Hello.</w:t></w:r></w:p>'
    files = {
        "a.pdf": pdf.file(),
        "a.docx": docx(linked),
        "a.rtf": rb"{\rtf1{\*\template %b}Hello.}" % url.encode(),
        "a.html": f"<link rel=stylesheet href={url}><img src={url}>Hello.".encode(),
        "a.md": f"![]({url})\n\nHello.".encode(),
    }
    async with server:
        for name, body in files.items():
            assert "Hello." in (await read_document(name, body, None)).passages[-1].text
        entity = f'<!DOCTYPE d SYSTEM "{url}"><d/>'
        with pytest.raises(UnreadableDocument):
            await read_document("a.odt", archive({"content.xml": entity}), None)
    assert calls == []


def test_no_library_that_reads_a_file_opens_a_socket():
    """anydoc and pdf-inspector each have an option for OCR that would."""
    script = (
        "import sys; from app.memory.documents.parsing.document import parse_document\n"
        "sys.addaudithook(lambda name, _: name.startswith(('socket', 'urllib')) and print(name))\n"
        "print(parse_document('a', sys.stdin.buffer.read(), None).format)"
    )
    pdf = Pdf()
    pdf.paragraph("Hello.")
    pdf.add_page()
    pdf.scan()
    pictured = docx("<w:p><w:r><w:t>Hi</w:t></w:r></w:p>", files=["word/media/a.png"])
    for format_, body in (("pdf", pdf.file()), ("docx", pictured)):
        said = subprocess.check_output([sys.executable, "-c", script], input=body)
        assert said.decode().split() == [format_]
