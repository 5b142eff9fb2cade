"""Conditions that pick out a thread's messages."""

from sqlalchemy import ColumnElement

from app.database.models import Message, Thread


def of_thread(thread: Thread) -> ColumnElement[bool]:
    return (Message.dataset_id == thread.dataset_id) & (Message.thread_id == thread.id)


def uncompacted(thread: Thread) -> ColumnElement[bool]:
    """The active messages and the current summary."""
    later = Message.sequence_number > thread.last_compacted_sequence
    return of_thread(thread) & later & Message.compacted_at.is_(None)


def active(thread: Thread) -> ColumnElement[bool]:
    return uncompacted(thread) & ~Message.is_summary & Message.replaced_at.is_(None)


def current_summary(thread: Thread) -> ColumnElement[bool]:
    return uncompacted(thread) & Message.is_summary
