"""Branches, nested archives, binary files, and what the errors say at each front door."""

import random
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.transfer.importing.times import TimeReader
from tests.support.files import archive
from tests.transfer.uploading import chatgpt, conversations, table, upload

ROOT = "00000000-0000-4000-8000-000000000000"
NOISE = random.Random(0).randbytes(3000)


def claude(*turns, **head):
    """A turn is its text, which is also its id, its parent's, and the second when it was said."""
    messages = [
        {
            "uuid": text,
            "text": text,
            "sender": "assistant" if text.startswith("re") else "human",
            "parent_message_uuid": parent,
            "created_at": f"2024-03-13T10:00:{second:02}Z",
        }
        for text, parent, second in turns
    ]
    return [{"uuid": "c1", "chat_messages": messages} | head]


EDITED = [("a", ROOT, 1), ("re a", "a", 2), ("new", "re a", 5), ("old", "re a", 3)]


@pytest.mark.parametrize(
    ("file", "kept"),
    [
        (claude(*EDITED), ["a", "re a", "new"]),
        (claude(*EDITED, current_leaf_message_uuid="old"), ["a", "re a", "old"]),
        (claude(*EDITED, current_leaf_message_uuid="gone"), ["a", "re a", "new"]),
        (claude(*EDITED, ("re old", "old", 9)), ["a", "re a", "old", "re old"]),
        (claude(*EDITED, ("b", ROOT, 9)), ["b"]),
        (claude(("a", ROOT, 1), ("b", ROOT, 2)), ["b"]),
        (claude(("a", None, 1), ("re a", None, 2), ("b", None, 3)), ["a", "re a", "b"]),
        (claude(*EDITED[:2], ("b", "gone", 3)), ["a", "re a", "b"]),
        (claude(("a", "re a", 1), ("re a", "a", 2)), ["a", "re a"]),
    ],
)
async def test_only_the_kept_branch_of_a_claude_conversation_is_read(plain, file, kept):
    report = await upload(plain, file)
    assert await conversations(plain) == [kept]
    assert sum(report["passedOver"].values()) == len(file[0]["chat_messages"]) - len(kept)


async def test_the_privacy_portal_s_export_is_a_zip_of_zips(plain):
    folder = "User Online Activity"
    portal = {
        "Financial/Invoice Items.csv": "amount,currency\n20,USD",
        f"{folder}/Files__a-files-0001.zip": archive({"upload.md": "Not a memory"}),
        f"{folder}/Conversations__a-chatgpt-0001.zip": archive(
            {"conversations-000.json": chatgpt("one"), "user.json": "{}"}
        ),
        f"{folder}/Conversations__a-chatgpt-0002.zip": archive(
            {"conversations-000.json": chatgpt("two", key="c2")}
        ),
    }
    report = await upload(plain, archive(portal))
    assert report["passedOver"] == {"other files in the archive": 3}
    await upload(plain, archive({"export.zip": archive({"chat.csv": table("three")})}))
    assert await conversations(plain) == [["one"], ["three"], ["two"]]


@pytest.mark.parametrize(
    ("inner", "cause"),
    [
        (archive({"conversations.json": " " * 2**21}), "more than 1 MB"),
        (b"0" * 2**21, "more than 1 MB"),
        (b"not a zip", "damaged"),
        (archive({"b.zip": archive({"c.csv": table("deep")})}), "holds no JSON"),
    ],
    ids=["large text", "large zip", "damaged", "too deep"],
)
async def test_an_inner_zip_has_the_same_limits(plain, monkeypatch, inner, cause):
    monkeypatch.setattr(plain.service.runtime.settings, "import_max_mb", 1)
    assert cause in (await upload(plain, archive({"a.zip": inner}), status=400))["error"]


@pytest.mark.parametrize("name", ["", "a.png", "a.csv", "a.json", "a.md"])
async def test_a_binary_file_is_refused_as_such(plain, name):
    for content in (b"\x89PNG\r\n\x1a\n" + NOISE, b"%PDF-1.4\n1 0 obj\n<<>>\nendobj\n", NOISE):
        assert "is not a text file" in (await upload(plain, content, name, 400))["error"]


async def test_text_with_control_codes_is_still_text(plain):
    report = await upload(plain, "\x1b[31mfailed\x1b[0m\x08\x08\n", "log.txt")
    assert report["imported"]["notes"] == 1


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        (table("hi", day="01/02/2024").encode(), "--date-order"),
        (table("こんにちは、元気").encode() + b"\xff", "--encoding"),
    ],
)
async def test_only_the_command_line_names_a_flag(plain, shell, new_database, content, flag):
    assert "--" not in str(await upload(plain, content, "a.csv", 400))
    (shell.folder / "a.csv").write_bytes(content)
    settings = {"DATABASE_URL": await new_database(), "MEMSHELF_EMBEDDER": "none"}
    assert flag in shell.run("import", "a.csv", "--dataset", "ana", code=1, **settings)


def test_reading_times_leaves_the_warning_filters_alone():
    filters = list(warnings.filters)

    def read(_):
        TimeReader().read("13 March 2024 10:00 am")
        return warnings.filters == filters

    with ThreadPoolExecutor(4) as pool:
        assert all(list(pool.map(read, range(2000))))


@pytest.mark.filterwarnings("ignore")
def test_an_unknown_zone_is_refused_and_a_stated_one_is_kept():
    read = TimeReader().read
    with pytest.raises(ValueError, match="cannot read the time"):
        read("13 March 2024 10:00 XYZT")
    zones = ["", "UTC", "Z", "GMT+2", "-0500"]
    offsets = [f"{read(f'13 March 2024 10:00 {zone}'):%z}" for zone in zones]
    assert offsets == ["+0000", "+0000", "+0000", "+0200", "-0500"]
