"""The files in a message, and what stands for one that a model's API would refuse."""

import base64
import binascii
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

PDF = "application/pdf"
# What OpenAI and Anthropic take. "image/*" is a URL whose type was not given.
COMMON_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp", "image/*", PDF)
# How each type's bytes begin, in base64.
_MAGIC = {
    "/9j/": "image/jpeg",
    "iVBOR": "image/png",
    "R0lGOD": "image/gif",
    "UklGR": "image/webp",
    "JVBER": PDF,
}
_TEXT_TYPES = ("json", "xml", "yaml", "javascript")
# Only Gemini can open what was uploaded to it.
_GEMINI_FILES = "https://generativelanguage.googleapis.com/"


@dataclass(frozen=True)
class Attachment:
    """An image or a document. One that came inline has a data URL."""

    url: str
    media_type: str

    @classmethod
    def of(cls, source: str, media_type: str) -> "Attachment":
        """From a URL, or from base64."""
        if source.startswith("data:"):
            return cls(source, source[5:200].partition(";")[0].partition(",")[0] or media_type)
        is_url = ":" in source[:20]
        return cls(source if is_url else f"data:{media_type};base64,{source}", media_type)

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def base64(self) -> str | None:
        return self.url.partition(";base64,")[2] if self.url.startswith("data:") else None

    @property
    def is_reachable(self) -> bool:
        """Any provider can get its bytes."""
        on_the_web = self.url.startswith(("https://", "http://"))
        return bool(self.base64) or (on_the_web and not self.url.startswith(_GEMINI_FILES))

    @property
    def is_text(self) -> bool:
        return self.media_type.startswith("text/") or self.media_type.endswith(_TEXT_TYPES)

    def normalised(self) -> "Attachment":
        """In base64 if it is inline, and under the exact type that the APIs insist on."""
        kind = self.media_type.partition(";")[0].lower().replace("image/jpg", "image/jpeg")
        kind = kind if "/" in kind else f"{kind}/*"
        if not self.url.startswith("data:"):
            return Attachment(self.url, kind)
        data = (
            self.base64 or base64.b64encode(unquote_to_bytes(self.url.partition(",")[2])).decode()
        )
        unknown = "application/octet-stream"
        if kind.startswith(("image/", "application/*", unknown)):
            found = (each for start, each in _MAGIC.items() if data.startswith(start))
            kind = next(found, unknown if kind.endswith("*") else kind)
        return Attachment(f"data:{kind};base64,{data}", kind)

    def as_text(self) -> str:
        """A text file's own words. Of any other, the model is told that it was there."""
        if self.base64 is None:
            return f"[A file ({self.media_type}) is at {self.url}]"
        if self.is_text:
            try:
                return base64.b64decode(self.base64).decode(errors="replace")
            except (binascii.Error, ValueError):
                pass
        return f"[A file ({self.media_type}) was here, which cannot be shown]"
