import codecs
from typing import Annotated, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, Field, model_validator

from app.kit.schemas import Name, Output, Params, Text
from app.memory.documents.schemas import MetadataParam
from app.memory.records.schemas import RecordType
from app.transfer.importing.times import DateOrder

# A reason in `passed_over`.
ERASED = "what was imported before and then erased"
OTHER_VERSION = "documents of which the dataset has another version"
REPLACED = "rows that a later row with the same id and time replaces"


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("must be a zone name like Europe/Lisbon") from None
    return name


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("must be an encoding like cp1252 or shift_jis") from None
    return codecs.lookup(name).name


Encoding = Annotated[str, AfterValidator(_encoding)]


class ImportOptions(Params):
    filename: Text = Field("", max_length=255, description="Helps to tell CSV from notes.")
    dry_run: bool = Field(False, description="Only check the file and count what is in it.")
    skip_bad: bool = Field(False, description="Import the good records even if some are bad.")
    date_order: DateOrder | None = Field(None, description="For dates like 01/02/2024.")
    timezone: Annotated[str, AfterValidator(_zone)] = Field(
        "UTC", description="For times with none."
    )
    encoding: Encoding | None = None
    split_by_user: bool = Field(
        False,
        description="Put each memory of a Mem0 export in the dataset of its user, if it has one.",
    )
    record_type: RecordType | None = Field(
        None, description="Read each row of a CSV or JSON Lines file as a record of this type."
    )
    id_column: Name = Field("id", description="The column that has each record's id.")
    date_column: Name | None = Field(None, description="The one with its `validAt`. Default: now.")

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if self.record_type is None and (self.id_column != "id" or self.date_column):
            raise ValueError("a column for the id or the date needs a record type")
        if self.record_type and self.split_by_user:
            raise ValueError("records cannot be split by user")
        return self


class Counts(Output):
    threads: int = 0
    messages: int = 0
    notes: int = 0
    facts: int = 0
    documents: int = 0
    records: int = Field(0, description="Each version counts.")

    def add(self, kind: str, count: int) -> None:
        setattr(self, kind, getattr(self, kind) + count)


class BadRecord(Output):
    position: str
    message: str
    option: str | None = Field(None, description="The import option that would let it be read.")


class ImportReport(Output):
    dataset: str
    dry_run: bool
    found: Counts = Field(default_factory=Counts)
    imported: Counts = Field(default_factory=Counts, description="Less what was there already.")
    bad_count: int = 0
    bad: list[BadRecord] = Field([], description="The first 1,000.")
    passed_over: dict[str, int] = Field({}, description="What is in the file but is not memory.")
    assumptions: list[str] = []
    datasets: dict[str, int] = Field({}, description="With `splitByUser`, the memories of each.")

    def pass_over(self, reason: str, count: int = 1) -> None:
        self.passed_over[reason] = self.passed_over.get(reason, 0) + count

    def audit_details(self) -> dict[str, int]:
        counts = dict(self.imported) | {"datasets": len(self.datasets)}
        return {name: count for name, count in counts.items() if count}


class DocumentImportOptions(Params):
    # Goes in front of each name.
    prefix: Text = ""
    metadata: MetadataParam | None = None
    encoding: Encoding | None = None
    sync: bool = False
    dry_run: bool = False
    skip_bad: bool = False


class DocumentReport(Output):
    """The names of the documents, by what became of each."""

    dataset: str
    dry_run: bool
    added: list[str] = []
    replaced: list[str] = []
    unchanged: list[str] = []
    removed: list[str] = []
    unsupported: list[str] = []
    # With what went wrong.
    failed: dict[str, str] = {}
    warnings: list[str] = []
