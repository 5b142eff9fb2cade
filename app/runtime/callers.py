"""Who work is done for, and what they may do."""

from dataclasses import dataclass, replace
from typing import Literal
from uuid import UUID

from app.database.models.enums import MembershipRole
from app.kit.errors import Forbidden, NotFound


@dataclass(frozen=True)
class Caller:
    """Every read and write is scoped by `project_id`, and by `dataset` if there is one."""

    project_id: UUID
    channel: Literal["api", "dashboard", "worker"]
    api_key_id: UUID | None = None
    read_only: bool = False
    dataset: str | None = None
    # Beside `dataset`. They are reached only through `reading`.
    shared_datasets: tuple[str, ...] = ()

    def must_write(self) -> None:
        if self.read_only:
            whose = "This API key" if self.api_key_id else "Your role in this project"
            raise Forbidden(f"{whose} is read-only", code="read_only")

    def must_reach(self, dataset: str) -> None:
        if self.dataset not in (None, dataset):
            raise Forbidden("This API key is bound to another dataset", code="wrong_dataset")

    def reading(self, dataset: str) -> "Caller":
        """The caller to read a dataset as. A shared one's cannot write, or reach another."""
        if dataset in self.shared_datasets:
            return replace(self, read_only=True, dataset=dataset, shared_datasets=())
        self.must_reach(dataset)
        return self


@dataclass(frozen=True)
class SignedInOperator:
    user_id: UUID
    login_id: UUID
    is_admin: bool
    # By project.
    roles: dict[UUID, MembershipRole]

    def must_be_admin(self) -> None:
        if not self.is_admin:
            raise Forbidden("Only an admin can do this", code="admin_only")

    def caller(self, project_id: UUID) -> Caller:
        """To an operator with no role in it, a project does not exist."""
        role = MembershipRole.MEMBER if self.is_admin else self.roles.get(project_id)
        if role is None:
            raise NotFound("Project")
        return Caller(project_id, "dashboard", read_only=role is MembershipRole.VIEWER)


@dataclass(frozen=True)
class Actor:
    """Whom the audit log names."""

    type: Literal["operator", "key", "command", "anonymous", "system"]
    id: UUID | None = None
    name: str | None = None
    address: str | None = None
    request_id: str | None = None
