from uuid import UUID

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column

from app.database.models.base import Base, Json, SharedRow


class Project(SharedRow):
    __tablename__ = "projects"

    name: Mapped[str]
    description: Mapped[str | None]
    # Only what differs from the defaults.
    settings: Mapped[Json] = mapped_column(default=dict)


class Dataset(SharedRow):
    """A name that is erased and used again gets a new id, so old work cannot write into it."""

    __tablename__ = "datasets"
    __table_args__ = (
        UniqueConstraint("project_id", "name"),
        Index(None, "needs_masking", postgresql_where=text("needs_masking")),
    )

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"))
    name: Mapped[str]
    # Its facts and summaries may hold secrets, and no job has yet been queued to mask them.
    needs_masking: Mapped[bool] = mapped_column(server_default=text("false"))


class Revision(Base):
    """Counts the changes to one searchable table of a dataset.

    A writer raises `latest` and stamps its rows with it. The row lock makes revisions commit in
    order, so a search cache catches up by reading the rows stamped after its own revision.
    """

    __tablename__ = "revisions"

    dataset_id: Mapped[UUID] = mapped_column(
        ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True
    )
    corpus: Mapped[str] = mapped_column(primary_key=True)
    latest: Mapped[int] = mapped_column(BigInteger)
    # The last revision that removed rows. A cache older than this looks for which are gone.
    erased: Mapped[int] = mapped_column(BigInteger)
