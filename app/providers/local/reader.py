"""Reads a conversation for whose words are whose. Every extraction starts here, with or without a
language model."""

import asyncio
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from itertools import groupby

from app.providers.local.tagger import features
from app.providers.local.tagger.labels import Act
from app.providers.local.tagger.tagging import TaggedClause, Tagger, Tagging
from app.providers.local.transformer import Transformer, thread_pool
from app.providers.protocols import Reading, Turn
from app.text import voice
from app.text.terms import STOP_WORDS

log = logging.getLogger(__name__)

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
    def __init__(self, load_encoder: Callable[[], Transformer]) -> None:
        self._load_encoder = load_encoder
        self._thread = ThreadPoolExecutor(1, "reader")
        # The tagger's time is nearly all its encoder's, which lets go of the interpreter.
        self._tagging = thread_pool("tagger", background=True)

    @cached_property
    def tagger(self) -> Tagger:
        """Loaded on first use, since recall never needs it."""
        try:
            return Tagger(self._load_encoder())
        except Exception as error:
            log.warning(
                "Extraction will miss more, as %s could not be loaded (MEMSHELF_TAGGER_DIR): %s",
                features.ENCODER,
                error,
            )
            return Tagger(None)

    async def read(self, earlier: Sequence[Turn], turns: Sequence[Turn]) -> dict[int, Reading]:
        """By turn number. `earlier` is what the thread had before these turns."""
        return await asyncio.wrap_future(self._thread.submit(self.read_now, earlier, turns))

    def close(self) -> None:
        for threads in (self._thread, self._tagging):
            threads.shutdown(wait=False, cancel_futures=True)

    def read_now(self, earlier: Sequence[Turn], turns: Sequence[Turn]) -> dict[int, Reading]:
        playing, previous = False, None
        readings: dict[int, Future[Reading]] = {}
        for place, turn in enumerate([*earlier, *turns]):
            playing &= previous is None or turn.said_at - previous.said_at < _GAME_LAPSES
            if turn.role == "user":
                text = turn.text[:MAX_CHARS]
                framed = voice.framed_spans(text)
                pretended, playing = voice.make_believe(voice.blanked(text, framed), playing)
                if place >= len(earlier):
                    prompt = previous.text if previous and previous.speaker != turn.speaker else ""
                    readings[turn.number] = self._tagging.submit(
                        _reading, self.tagger, turn, [*framed, *pretended], prompt
                    )
            previous = turn if turn.role in ("user", "assistant") else previous
        return {number: reading.result() for number, reading in readings.items()}


def _reading(tagger: Tagger, turn: Turn, foreign: list[voice.Stretch], prompt: str) -> Reading:
    text = turn.text[:MAX_CHARS]
    seen = voice.blanked(text, [(start + _GLIMPSE_CHARS, end) for start, end in foreign])
    tags = tagger.tag(text, features.words_of(seen), prompt)
    learned = (
        _learned_spans(tags)
        if _HANDS_OVER.search(text) or _ASKS_FOR_TEXT.search(prompt[-200:])
        else ()
    )
    back = voice.back_at(text)
    foreign = voice.merged(
        [
            *foreign,
            *((start, min(end, back)) for start, end in learned),
            (len(text), len(turn.text)),
        ]
    )
    own = voice.blanked(turn.text, foreign)
    clauses = [
        c
        for c in tags.clauses
        if own[c.start : c.end] == text[c.start : c.end] or _only_quotes(own, c)
    ]
    return Reading(foreign, replace(tags, clauses=clauses))


def _only_quotes(own: str, clause: TaggedClause) -> bool:
    """A request may quote what it is about: never say "I hope this helps"."""
    return (
        clause.act is Act.REQUEST
        and len(own[clause.start : clause.end].split()) > 1
        and own[clause.start] != "\n"
    )


def _learned_spans(tags: Tagging) -> Iterator[voice.Stretch]:
    """The tagger knows only English, in which any other language is a text to be translated."""
    for is_other, group in groupby(
        zip(tags.otherness >= _OTHER, tags.words, strict=True), lambda pair: pair[0]
    ):
        words = [word for _, word in group]
        english = sum(word.text.lower() in STOP_WORDS for word in words) >= len(words) / 4
        if is_other and english and len(words) >= _OTHER_WORDS:
            yield words[0].start, words[-1].end
