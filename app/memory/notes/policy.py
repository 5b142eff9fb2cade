"""The write policy: what may not be saved as a note."""

import json

from app.kit.errors import BadRequest
from app.memory.notes.schemas import NoteCreate, NoteUpdate
from app.tenancy.projects.settings import NoteSettings
from app.text.patterns import compiled
from app.text.secrets import secret_in


class Refused(BadRequest):
    code = "note_refused"

    def __init__(self, reason: str) -> None:
        super().__init__(f"The note was not saved: {reason}")
        self.issues = [(["content"], reason)]


def check_policy(body: NoteCreate | NoteUpdate, settings: NoteSettings) -> None:
    """The reason never repeats what it objects to."""
    if len(body.content or "") > settings.max_chars:
        raise Refused(f"it is longer than {settings.max_chars} characters (notes.maxChars)")
    metadata = json.dumps(body.metadata, ensure_ascii=False) if body.metadata else None
    texts = [body.content, body.title, body.category, metadata]
    if isinstance(body, NoteCreate):
        texts += [body.source, body.tool_name, body.turn_id, *body.files_read, *body.files_modified]
    text = "\n".join(filter(None, texts))
    if settings.refuse_secrets and (name := secret_in(text)):
        raise Refused(f"it seems to contain {name}. Say where the secret is kept instead")
    for number, refused in enumerate(settings.refuse_patterns, 1):
        if compiled(refused).search(text):
            raise Refused(f"it matches pattern {number} of notes.refusePatterns")
