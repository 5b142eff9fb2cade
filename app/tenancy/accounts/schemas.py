from datetime import datetime
from difflib import get_close_matches
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, Field, StringConstraints, model_validator
from pydantic.alias_generators import to_camel

from app.kit import clock
from app.kit.schemas import (
    STORABLE,
    DatasetName,
    DateOrInstant,
    Id,
    Input,
    Name,
    NonEmptyText,
    Output,
    Params,
    Timestamp,
)

Password = Annotated[str, StringConstraints(min_length=6, max_length=200), STORABLE]
GivenPassword = Annotated[str, StringConstraints(min_length=1), STORABLE]
UserRole = Literal["admin", "limited"]
ProjectRole = Literal["member", "viewer"]


def _in_the_future(moment: datetime) -> datetime:
    if moment <= clock.now():
        raise ValueError("must be in the future")
    return moment


class _Limits(Input):
    """Unknown fields are dropped, as everywhere. But a misspelt limit would give full access."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_misspelt(cls, body: object) -> object:
        known = {name.lower(): name for name in map(to_camel, cls.model_fields)}
        fields = body if isinstance(body, dict) else {}
        for given in fields:
            meant = get_close_matches(given[:50].lower(), known, 1, 0.8)
            if meant and known[meant[0]] not in fields and given not in cls.model_fields:
                raise ValueError(
                    f"{given[:50]!r} is not a field. Did you mean {known[meant[0]]!r}?"
                )
        return body


class Credentials(Input):
    username: NonEmptyText
    password: GivenPassword


class PasswordChange(Input):
    current_password: GivenPassword
    new_password: Password


class MembershipWrite(Input):
    project_id: Id
    role: ProjectRole


class Access(_Limits):
    role: UserRole | None = Field(
        None,
        description="An admin reaches everything, and a limited user only their memberships. "
        "Left out, it is limited if `memberships` is given, and otherwise admin for a new user.",
    )
    memberships: list[MembershipWrite] | None = Field(
        None, max_length=1000, description="Replaces those that the user has."
    )


class UserCreate(Access):
    username: Name
    password: Password


class MembershipRead(Output):
    project_id: UUID
    role: ProjectRole


class UserRead(Output):
    id: UUID
    username: str
    role: UserRole
    memberships: list[MembershipRead]
    created_at: Timestamp
    updated_at: Timestamp


class UserReply(Output):
    user: UserRead


class UserList(Output):
    users: list[UserRead]


class NewPassword(Output):
    password: str = Field(description="Shown only this once.")


class LoginReply(Output):
    token: str
    user: UserRead
    using_default_password: bool = Field(False, description="There is no default password.")


class BrowserLogin(Output):
    user: UserRead | None = Field(None, description="Null if the browser is not signed in.")
    csrf_token: str | None = Field(None, description="Send it as `X-CSRF-Token`.")


class Me(Output):
    user_id: UUID
    username: str


class MeReply(Output):
    user: Me


class ApiKeyCreate(_Limits):
    name: Name
    project_id: Id | None = Field(None, description='Without it, the project named "default".')
    read_only: bool = False
    dataset: DatasetName | None = Field(None, description="The only dataset that it reaches.")
    shared_datasets: list[DatasetName] = Field(
        default_factory=list,
        max_length=100,
        description="With `dataset`: others that it may name in recall's `sharedDatasets`, and "
        "whose documents it may list and get. It can change nothing in them.",
    )
    expires_at: Annotated[DateOrInstant, AfterValidator(_in_the_future)] | None = None
    rate_limit: int | None = Field(
        None, ge=1, le=10**9, description="Requests a minute, in place of MEMSHELF_RATE_LIMIT."
    )

    @model_validator(mode="after")
    def _shared_beside_its_own(self) -> Self:
        if self.shared_datasets and self.dataset is None:
            raise ValueError(
                "sharedDatasets is for a key that is bound to one dataset. Any other key "
                "already reaches every dataset of its project"
            )
        if self.dataset in self.shared_datasets:
            raise ValueError("sharedDatasets must not hold the key's own dataset")
        self.shared_datasets = list(dict.fromkeys(self.shared_datasets))
        return self


class ApiKeyFilter(Params):
    project_id: Id | None = None


class ApiKeyRead(Output):
    id: UUID
    name: str
    key_preview: str
    project_id: UUID
    created_at: Timestamp
    last_used_at: Timestamp | None
    revoked_at: Timestamp | None
    read_only: bool
    dataset: str | None
    shared_datasets: list[str]
    expires_at: Timestamp | None
    rate_limit: int | None


class ApiKeyCreated(Output):
    key: str = Field(description="Shown only this once.")
    api_key: ApiKeyRead


class ApiKeyList(Output):
    api_keys: list[ApiKeyRead]
