import io

import pytest

from app.text.decoding import _SAMPLE_BYTES, open_text
from tests.transfer.uploading import upload

ASSUMED = "The file is not UTF-8, so it was read as cp1252."


def table(text, after_bytes=0):
    """A message of `text`, which starts at least that far into the file."""
    return (
        "role,content\n"
        + f"assistant,{'We will send the parcel today.' * 100}\n" * -(-after_bytes // 3000)
        + f"user,{text}\n"
    )


@pytest.fixture
def api(plain):
    return plain


async def imported(api, content, **params):
    """The last message as it was stored, and what the report says was assumed."""
    report = await upload(api, content, "chat.csv", **params)
    [thread] = (await api.export())["threads"]
    return thread["messages"][-1]["content"], report["assumptions"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["Only plain letters", "Café in 東京"])
async def test_utf_16_needs_no_bom(api, encoding, text):
    assert await imported(api, table(text).encode(encoding)) == (text, [])


@pytest.mark.parametrize(("encoding", "assumptions"), [("cp1252", [ASSUMED]), ("utf-8", [])])
async def test_the_first_byte_past_ascii_may_come_late(api, encoding, assumptions):
    text = "The crème brûlée costs €3"
    content = table(text, after_bytes=2 * _SAMPLE_BYTES).encode(encoding)
    assert await imported(api, content) == (text, assumptions)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("shift_jis", "こんにちは、元気"), ("cp1251", "Привет"), ("cp1252", "Café au lait")],
)
async def test_a_named_encoding_is_used_and_nothing_is_assumed(api, encoding, text):
    assert await imported(api, table(text).encode(encoding), encoding=encoding) == (text, [])


@pytest.mark.parametrize(("encoding", "text"), [("gbk", "十四天内可以退货"), ("cp1251", "Привет")])
async def test_another_common_encoding_is_told_and_reported(api, encoding, text):
    stored, [assumption] = await imported(api, table(text).encode(encoding))
    assert stored == text
    assert "not UTF-8" in assumption


@pytest.mark.parametrize("actual", ["utf-8-sig", "utf-16", "utf-32"])
async def test_a_bom_comes_before_a_named_encoding(api, actual):
    assert await imported(api, table("Café").encode(actual), encoding="cp1252") == ("Café", [])


async def test_a_file_that_changes_its_encoding_is_refused_whole(api):
    late = table("Café au lait", after_bytes=2 * _SAMPLE_BYTES).partition("\n")[2]
    reply = await upload(
        api, table("Café au lait").encode() + late.encode("cp1252"), "chat.csv", status=400
    )
    assert reply["code"] == "unreadable_file"
    assert "Name its encoding, or" in reply["error"]
    assert (await api.export())["threads"] == []


def test_a_character_across_the_end_of_the_sample_is_still_utf_8():
    data = b"a" * (2**18 - 1) + "é".encode()
    assert open_text(io.BytesIO(data)).encoding == "utf-8"
