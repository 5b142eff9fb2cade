"""Conditions that pick out a thread's messages."""

from sqlalchemy import ColumnElement, Uuid, bindparam, select

from app.database.models import Message, Thread


class ThreadParameters:
    """Stands for a thread in a statement that is built once."""

    dataset_id = bindparam("dataset", type_=Uuid)
    id = bindparam("thread", type_=Uuid)
    itself = (Thread.dataset_id == dataset_id) & (Thread.id == id)
    last_compacted_sequence = (
        select(Thread.last_compacted_sequence).where(itself).correlate(None).scalar_subquery()
    )


def of_thread(thread: Thread | ThreadParameters) -> ColumnElement[bool]:
    return (Message.dataset_id == thread.dataset_id) & (Message.thread_id == thread.id)


def uncompacted(thread: Thread | ThreadParameters) -> ColumnElement[bool]:
    """The active messages and the current summary."""
    later = Message.sequence_number > thread.last_compacted_sequence
    return of_thread(thread) & later & Message.compacted_at.is_(None)


def active(thread: Thread | ThreadParameters) -> ColumnElement[bool]:
    return uncompacted(thread) & ~Message.is_summary & Message.replaced_at.is_(None)


def current_summary(thread: Thread | ThreadParameters) -> ColumnElement[bool]:
    return uncompacted(thread) & Message.is_summary
