"""What an endpoint asks of the operator or key that calls it."""

from collections.abc import Callable
from typing import Annotated, TypeVar
from uuid import UUID

from fastapi import Depends, Request

from app.database.models.base import Json
from app.runtime import Actor, SignedInOperator
from app.runtime.dependencies import ProjectId

_Endpoint = TypeVar("_Endpoint", bound=Callable[..., object])

_READERS: set[Callable[..., object]] = set()
_SHARED: set[Callable[..., object]] = set()
_SENSITIVE: set[Callable[..., object]] = set()


def only_reads(endpoint: _Endpoint) -> _Endpoint:
    """Opens a POST to read-only callers. Without it, anything but a GET counts as a write."""
    _READERS.add(endpoint)
    return endpoint


def reads_shared(endpoint: _Endpoint) -> _Endpoint:
    """Opens a read of the dataset in its path to the keys that have it among their shared ones."""
    _SHARED.add(endpoint)
    return endpoint


def audited(endpoint: _Endpoint) -> _Endpoint:
    """Puts every call in the audit log, even one that is made with an API key or only reads."""
    _SENSITIVE.add(endpoint)
    return endpoint


def leave_unaudited(request: Request) -> None:
    """For a dry run: it gets an entry in the audit log only if it is refused."""
    request.state.changed_nothing = True


def writes(request: Request) -> bool:
    return request.method != "GET" and request.scope.get("endpoint") not in _READERS


def may_read_shared(request: Request) -> bool:
    return request.scope.get("endpoint") in _SHARED


def is_audited(request: Request) -> bool:
    return request.scope.get("endpoint") in _SENSITIVE


async def _operator(request: Request) -> SignedInOperator:
    operator: SignedInOperator = request.state.operator
    return operator


async def _actor(request: Request) -> Actor:
    actor: Actor = request.state.actor
    return actor


async def _details(request: Request) -> Json:
    details: Json = request.scope["state"].setdefault("audit_details", {})
    return details


OperatorDep = Annotated[SignedInOperator, Depends(_operator)]
ActorDep = Annotated[Actor, Depends(_actor)]
# What an endpoint puts here goes into its entry in the audit log.
AuditDetails = Annotated[Json, Depends(_details)]


async def _admin(operator: OperatorDep) -> None:
    operator.must_be_admin()


async def _viewed(operator: OperatorDep, project_id: ProjectId) -> UUID:
    return operator.caller(project_id).project_id


async def _managed(operator: OperatorDep, project_id: ProjectId) -> UUID:
    operator.caller(project_id).must_write()
    return project_id


ADMIN_ONLY = [Depends(_admin)]
ViewedProject = Annotated[UUID, Depends(_viewed)]
ManagedProject = Annotated[UUID, Depends(_managed)]
