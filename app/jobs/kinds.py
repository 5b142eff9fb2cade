"""The kinds of job. `app/server/background.py` gives each its handler."""

from enum import StrEnum

from app.runtime import caps


class JobKind(StrEnum):
    INDEX_MESSAGES = "messages.index"
    INDEX_NOTES = "notes.index"
    INDEX_DOCUMENTS = "documents.index"
    INDEX_RECORDS = "records.index"
    # Facts, entities and episodes.
    INDEX_DERIVED = "derived.index"
    # Queued by a migration that changes how text becomes terms.
    REFRESH_TERMS = "terms.refresh"
    SUMMARISE = "episode.summarise"
    EXTRACT = "episode.extract"
    EXTRACT_NOTE = "note.extract"
    # An episode or a note that an earlier local extractor read.
    REREAD = "facts.reread"
    # Facts and summaries from before masking was on, or before it knew a kind of secret.
    MASK = "secrets.mask"
    REVIEW = "claim.review"
    COMPACT = "thread.compact"
    NARRATE = "note.narrate"
    REFRESH_BRIEFS = caps.REFRESH_BRIEFS
    # The one kind that is not about memory, so nothing that waits for memory waits for it.
    DELIVER = "webhook.deliver"
