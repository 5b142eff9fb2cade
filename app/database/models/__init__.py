"""The tables. Every memory row has its dataset in its primary key and its foreign keys."""

from app.database.models.accounts import ApiKey, Login, Membership, Operator, PasswordGuesses
from app.database.models.base import Base
from app.database.models.briefs import Brief
from app.database.models.documents import Document, DocumentPassage, DocumentVector
from app.database.models.episodes import Episode
from app.database.models.facts import Claim, Entity, Fact, FactVersion
from app.database.models.imports import ImportedThread
from app.database.models.jobs import Job
from app.database.models.mem0 import Mem0Event
from app.database.models.notes import Note, NotePassage
from app.database.models.operations import AuditEntry, Process, Webhook
from app.database.models.projects import Dataset, Project, Revision
from app.database.models.records import RecordVector, RecordVersion
from app.database.models.threads import (
    IdempotencyKey,
    Message,
    MessagePassage,
    Thread,
)
from app.database.models.tombstones import Tombstone
from app.database.models.usage import DailyTokens, RecallLog, UsageLog

__all__ = [
    "ApiKey",
    "AuditEntry",
    "Base",
    "Brief",
    "Claim",
    "DailyTokens",
    "Dataset",
    "Document",
    "DocumentPassage",
    "DocumentVector",
    "Entity",
    "Episode",
    "Fact",
    "FactVersion",
    "IdempotencyKey",
    "ImportedThread",
    "Job",
    "Login",
    "Mem0Event",
    "Membership",
    "Message",
    "MessagePassage",
    "Note",
    "NotePassage",
    "Operator",
    "PasswordGuesses",
    "Process",
    "Project",
    "RecallLog",
    "RecordVector",
    "RecordVersion",
    "Revision",
    "Thread",
    "Tombstone",
    "UsageLog",
    "Webhook",
]
