"""What reading a file gives: a document, or the reason why there is none."""

from dataclasses import dataclass, field
from typing import Literal

from app.memory.documents.parsing.limits import MAX_CHARS

OfficeFormat = Literal["docx", "pptx", "xlsx", "odt", "rtf"]
Format = Literal["pdf", OfficeFormat, "html", "markdown", "text"]
RefusalCode = Literal[
    "document_scanned",
    "document_encrypted",
    "document_damaged",
    "document_too_large",
    "document_empty",
    "unsupported_format",
]


@dataclass(frozen=True, slots=True)
class ReadPassage:
    # From the outermost.
    headings: tuple[str, ...]
    # The page of a PDF on which it starts, counting from 1.
    page: int | None
    text: str


@dataclass(frozen=True)
class ReadDocument:
    format: Format
    title: str | None
    pages: int | None
    passages: list[ReadPassage]
    # What was left unread.
    warnings: list[str] = field(default_factory=list)


class Refusal(Exception):
    """`reason` goes on from the file's name: "is encrypted. Save a copy…"."""

    def __init__(self, code: RefusalCode, reason: str) -> None:
        super().__init__(reason)
        self.code = code
        self.reason = reason


def too_large(reason: str) -> Refusal:
    return Refusal("document_too_large", f"{reason}. Split it into smaller files.")


def too_long() -> Refusal:
    return too_large(f"has more than {MAX_CHARS:,} characters of text")


def damaged(reason: str) -> Refusal:
    return Refusal("document_damaged", f"is damaged: {reason}. Save or download it again.")


def encrypted() -> Refusal:
    return Refusal("document_encrypted", "is encrypted. Save a copy without its password.")


def scanned() -> Refusal:
    return Refusal(
        "document_scanned",
        "has pictures but no readable text, as a scan does. Run it through OCR first.",
    )


def unsupported(what: str) -> Refusal:
    return Refusal(
        "unsupported_format",
        f"is {what}. Save it as PDF, DOCX, PPTX, XLSX, ODT, RTF, HTML, Markdown or text.",
    )
