"""The write policy: what may not be saved as a note."""

import json
import re

from app.kit.errors import BadRequest
from app.memory.notes.schemas import NoteCreate, NoteUpdate
from app.tenancy.projects.settings import NoteSettings
from app.text.patterns import compiled

_SECRETS = {
    "a private key": r"-----BEGIN (?:[A-Z]+ )*PRIVATE KEY",
    "an API key": (
        r"\b(?:ms_(?:sess_)?[0-9a-f]{64}|sk-(?=[\w-]{0,200}\d)[\w-]{20,}"
        r"|[sr]k_(?:live|test)_\w{16,}|AIza[\w-]{35}|(?:AKIA|ASIA)[A-Z0-9]{16}|hf_[A-Za-z0-9]{30,})"
    ),
    "an access token": (
        r"\b(?:gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abprs]-[\w-]{10,}"
        r"|npm_\w{36}"
        r"|(?<!-)eyJ[\w-]{8,2000}\.eyJ[\w-]{8,4000}\.[\w-]{8,}"
        r"|Bearer (?=\S{0,200}\d)[\w.~+/-]{24,})"
    ),
    "a password in a URL": r"://[^\s:/@]{1,100}:(?![$<{*]|pass(?:word)?@)[^\s:/@]{4,200}@",
    # A value with both letters and digits, so that "password: required" is not one.
    "a password or secret": (
        r"(?i:password|passwd|secret|api[_-]?key|access[_-]?key|token)"
        r"[\"'\\]{0,2} ?[:=] ?[\"'\\]{0,2}"
        r"(?=[\w+/!@#%-]{0,100}\d)(?=[\w+/!@#%-]{0,100}[A-Za-z])[\w+/!@#%-]{10,}"
    ),
}
_COMPILED = {name: re.compile(pattern) for name, pattern in _SECRETS.items()}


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
    for name, pattern in _COMPILED.items() if settings.refuse_secrets else ():
        if pattern.search(text):
            raise Refused(f"it seems to contain {name}. Say where the secret is kept instead")
    for number, refused in enumerate(settings.refuse_patterns, 1):
        if compiled(refused).search(text):
            raise Refused(f"it matches pattern {number} of notes.refusePatterns")
