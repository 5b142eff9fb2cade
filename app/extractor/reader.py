"""Reads a conversation for whose words are whose. Every extraction starts here, with or without a
language model."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from itertools import groupby

from app.extractor.protocols import TaggedTurn, Turn
from app.extractor.tagger.features import Preceding
from app.extractor.tagger.tagging import Tagger, Tagging
from app.kit import tracing
from app.providers.local.transformer import thread_pool
from app.text import voice
from app.text.retractions import CORRECTS
from app.text.terms import STOP_WORDS

# Past this, a message is a pasted document and not chat. All of it stays searchable.
MAX_CHARS = 20_000
# The tagger sees this much of each stretch that is already known to be pasted.
_GLIMPSE_CHARS = 200
# A game that nobody has ended is over after such a pause.
_GAME_LAPSES = timedelta(hours=6)
_OTHER = 0.6
_OTHER_WORDS = 4
# The tagger takes a heartfelt story for a pasted one, so it is believed only beside such a sign.
_HANDS_OVER = re.compile(
    r"[:\n\"“]|\b(?:past(?:e|ed|ing)|translat|re-?(?:writ|word|phras)|proof|edit|draft|writ(?:e|ing)"
    r"|wrote|sa(?:y|ys|id)\b|sent|forward|repl(?:y|ied)|text|e-?mail|message|letter|post|review"
    r"|story|novel|poem|essay|script|character|pretend|imagine|suppose|hypothetic|role|play|practi"
    r"|summar|grammar|correct|fix|check|polish|tidy|mean|dear|regards)",
    re.IGNORECASE,
)
_ASKS_FOR_TEXT = re.compile(
    r"\b(?:paste|send|share|show me|go ahead|what does it say)\b", re.IGNORECASE
)


class Reader:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "reader")
        # The tagger's time is nearly all its model's, which lets go of the interpreter.
        self._tagging = thread_pool("tagger", background=True)

    @cached_property
    def tagger(self) -> Tagger:
        """Loaded on first use, since recall never needs it."""
        return Tagger()

    async def read(self, earlier: Sequence[Turn], turns: Sequence[Turn]) -> dict[int, TaggedTurn]:
        """By turn number. `earlier` is what the thread had before these turns."""
        with tracing.span("read turns"):
            return await asyncio.wrap_future(self._thread.submit(self.read_now, earlier, turns))

    def close(self) -> None:
        for threads in (self._thread, self._tagging):
            threads.shutdown(wait=False, cancel_futures=True)

    def read_now(self, earlier: Sequence[Turn], turns: Sequence[Turn]) -> dict[int, TaggedTurn]:
        playing, previous = False, None
        own_turns: dict[str, str] = {}
        readings: dict[int, Future[TaggedTurn]] = {}
        for place, turn in enumerate([*earlier, *turns]):
            playing &= previous is None or turn.said_at - previous.said_at < _GAME_LAPSES
            if turn.role == "user":
                text = turn.text[:MAX_CHARS]
                framed = voice.framed_spans(text)
                pretended, playing = voice.make_believe(voice.blanked(text, framed), playing)
                if place >= len(earlier):
                    reply = previous.text if previous and previous.speaker != turn.speaker else ""
                    # Statements that nobody answered mean the same in any order.
                    goes_on = reply or CORRECTS.search(text[:100])
                    preceding = Preceding(own_turns.get(turn.speaker, "") if goes_on else "", reply)
                    readings[turn.number] = self._tagging.submit(
                        _reading, self.tagger, turn, [*framed, *pretended], preceding
                    )
                own_turns[turn.speaker] = text
            previous = turn if turn.role in ("user", "assistant") else previous
        return {number: reading.result() for number, reading in readings.items()}


def _reading(
    tagger: Tagger, turn: Turn, foreign: list[voice.Stretch], preceding: Preceding
) -> TaggedTurn:
    text = turn.text[:MAX_CHARS]
    # An app's markup is no sign of what the user's words are, so the tagger sees none of it. Nor
    # does it see what the writer has said that they are leaving behind.
    back = voice.back_at(text)
    unseen = [
        (start if text[start] == "<" or end <= back < len(text) else start + _GLIMPSE_CHARS, end)
        for start, end in foreign
        if start < end
    ]
    seen = voice.blanked(text, unseen, filler=" ")
    tags = tagger.tag(seen, preceding if back == len(text) else Preceding())
    is_handed_over = _HANDS_OVER.search(seen) or _ASKS_FOR_TEXT.search(preceding.reply[-200:])
    learned = [(start, min(end, back)) for start, end in _learned_spans(tags) if is_handed_over]
    foreign = voice.merged([*foreign, *learned, (len(text), len(turn.text))])
    own = voice.blanked(turn.text, foreign)
    # A clause may quote what it is about, as in: never say "I hope this helps".
    clauses = [c for c in tags.clauses if own[c.start] != "\n" and own[c.start : c.end].strip()]
    return TaggedTurn(foreign, replace(tags, clauses=clauses))


def _learned_spans(tags: Tagging) -> Iterator[voice.Stretch]:
    """The tagger knows only English, in which any other language is a text to be translated."""
    for is_other, group in groupby(
        zip(tags.otherness >= _OTHER, tags.words, strict=True), lambda pair: pair[0]
    ):
        words = [word for _, word in group]
        english = sum(word.text.lower() in STOP_WORDS for word in words) >= len(words) / 4
        if is_other and english and len(words) >= _OTHER_WORDS:
            yield words[0].start, words[-1].end
