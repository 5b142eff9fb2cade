from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, Text, false, func
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from app.database.models.base import Base, SharedRow
from app.database.models.enums import MembershipRole, OperatorRole


class Operator(SharedRow):
    """Someone who signs in to the dashboard. The API and the table call them users."""

    __tablename__ = "users"

    username: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str]
    updated_at: Mapped[datetime] = mapped_column(server_default=func.clock_timestamp())
    role: Mapped[OperatorRole] = mapped_column(server_default="admin")


class Membership(Base):
    __tablename__ = "memberships"

    user_id: Mapped[UUID] = mapped_column(
        ForeignKey("users.id", ondelete="CASCADE"), primary_key=True
    )
    project_id: Mapped[UUID] = mapped_column(
        ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    role: Mapped[MembershipRole]


class Counted:
    """How often something has happened in the window that began at `window_start`."""

    window_start: Mapped[datetime | None]
    window_count: Mapped[int] = mapped_column(server_default="0")


class PasswordGuesses(Base, Counted):
    __tablename__ = "password_guesses"

    # Digests. An empty one stands for any, so a row counts a name, an address, or the pair.
    username: Mapped[str] = mapped_column(primary_key=True)
    address: Mapped[str] = mapped_column(primary_key=True)


class Token(SharedRow):
    """A bearer token, of which only the SHA-256 is kept."""

    __abstract__ = True

    token_hash: Mapped[str] = mapped_column(unique=True)
    last_used_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]


class Login(Token):
    __tablename__ = "logins"

    user_id: Mapped[UUID] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    expires_at: Mapped[datetime]


class ApiKey(Token, Counted):
    __tablename__ = "api_keys"

    project_id: Mapped[UUID] = mapped_column(
        ForeignKey("projects.id", ondelete="CASCADE"), index=True
    )
    name: Mapped[str]
    key_preview: Mapped[str]
    read_only: Mapped[bool] = mapped_column(server_default=false())
    # By name, so that the key may create the dataset and outlives its erasure.
    dataset: Mapped[str | None]
    # What a key with a `dataset` may read beside it, also by name.
    shared_datasets: Mapped[list[str]] = mapped_column(ARRAY(Text), server_default="{}")
    expires_at: Mapped[datetime | None]
    # Requests a minute. Null takes the server's setting.
    rate_limit: Mapped[int | None]
