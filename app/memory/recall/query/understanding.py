"""Works out what is asked, of which dataset, under which filters."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from uuid import UUID

import numpy as np

from app.database.models import Episode
from app.kit import clock
from app.memory.facts.names import USER, entity_name
from app.memory.facts.queries import Viewpoint
from app.memory.recall.query import filters
from app.memory.recall.query.focus import Focus, find_focus, find_summaries, find_topics
from app.memory.recall.query.follow_ups import load_continued, people_meant
from app.memory.recall.query.intent import Intent, intent_of
from app.memory.recall.query.needs import Need, closing_question, need_of, without_framing
from app.memory.recall.ranking.messages import named_speakers, without_names
from app.memory.recall.schemas import RecallRequest
from app.memory.sources.messages import MESSAGES
from app.providers.protocols import ProviderError
from app.runtime import Runtime
from app.runtime.meter import Meter
from app.search.cache import Searcher
from app.search.corpus import Corpus
from app.search.query import Query
from app.tenancy.datasets.service import DatasetRef
from app.tenancy.projects.settings import ProjectSettings, effective_settings
from app.text.languages import content_and_stop_words, language_of
from app.text.people import UNNAMED
from app.text.themes import Theme, themes_asked

# Short lines take about this many tokens.
_TOKENS_PER_FACT = 40
_TOKENS_PER_EXCERPT = 20
_TOKENS_PER_PASSAGE = 100
_MOST = 300
_LISTED_RECORDS = 20
# The extras that are ranked for any query, also one that the block needs nothing for.
_LISTS = frozenset(("messages", "notes", "documents", "records", "episodes"))
# What the thread's last turns, or a pasted page, weigh beside the question that follows them.
_THREAD_WEIGHT = 0.5


@dataclass
class Trace:
    """How long each stage took, and which ones failed and were done without."""

    degraded: list[str] = field(default_factory=list)
    milliseconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """A provider's failure is noted and passed over. The database's is not."""
        started = time.perf_counter()
        try:
            yield
        except ProviderError:
            self.degraded.append(name)
        spent = (time.perf_counter() - started) * 1000
        self.milliseconds[name] = round(self.milliseconds.get(name, 0) + spent, 2)


@dataclass(frozen=True)
class Search:
    runtime: Runtime
    meter: Meter
    dataset: DatasetRef
    settings: ProjectSettings
    request: RecallRequest
    intent: Intent
    need: Need
    # What is ranked by: the request's query, less its time and with what its pronouns mean.
    query: Query
    focus: Focus
    # The subjects whom it means by a role or a pronoun, and those who write as the user.
    people: list[str]
    speakers: frozenset[str]
    # Messages that the caller has in its prompt already.
    in_prompt: list[UUID]
    searcher: Searcher
    # None if the request does not narrow the threads.
    threads: set[UUID] | None
    trace: Trace

    @property
    def view(self) -> Viewpoint:
        return Viewpoint(self.request.as_of, self.request.valid_at)

    @property
    def themes(self) -> Theme | None:
        """None if the query is not about the user."""
        return (
            None if self.need in (Need.TASK, Need.CLOSE_MATCH) else themes_asked(self.intent.topic)
        )

    @property
    def wants_overview(self) -> bool:
        return self.need in (Need.ITEMS, Need.TOPICS)

    @property
    def fact_limit(self) -> int:
        usual = self.settings.semantic.facts_in_context
        is_set = "facts_in_context" in self.settings.semantic.model_fields_set
        return self.request.limit or (usual if is_set else self._filling(usual, _TOKENS_PER_FACT))

    @property
    def note_limit(self) -> int:
        return self._limit("note_limit", self.request.note_limit)

    @property
    def passage_limit(self) -> int:
        return self._limit("passage_limit", self.request.passage_limit, _TOKENS_PER_PASSAGE)

    @property
    def record_limit(self) -> int:
        """The most in the block, which only a query such as "my open tickets" gets."""
        is_set = "record_limit" in self.request.model_fields_set
        return self.request.record_limit if is_set else _LISTED_RECORDS

    @property
    def excerpt_limit(self) -> int:
        """The most messages in the block. The reply's list keeps to `messageLimit`."""
        return self._limit("message_limit", self.request.message_limit)

    def _limit(self, name: str, value: int, tokens_each: int = _TOKENS_PER_EXCERPT) -> int:
        return value if name in self.request.model_fields_set else self._filling(value, tokens_each)

    def _filling(self, usual: int, tokens_each: int) -> int:
        """As many as the budget could hold, if there is one."""
        return max(usual, min(_MOST, (self.request.max_tokens or 0) // tokens_each))


async def understand(
    runtime: Runtime,
    meter: Meter,
    dataset: DatasetRef,
    request: RecallRequest,
    known_need: Need | None = None,
) -> Search:
    """`known_need` overrules the query's wording, except that a question may ask for more."""
    trace, text = Trace(), (request.query or "").strip()
    view = Viewpoint(request.as_of, request.valid_at)
    searcher = await runtime.corpora.searcher(dataset.id)
    named, speakers, utc_offset = await searcher.scan(
        MESSAGES.corpus,
        lambda corpus: (
            named_speakers(corpus, text),
            corpus.memoised(_speakers),
            _latest_offset(corpus),
        ),
    )
    intent = intent_of(text, clock.at_offset(view.moment, utc_offset).date())
    need = need_of(text, is_pointed=bool(named) or intent.about_me or intent.is_about_time)
    asks_for_more = need in (Need.ITEMS, Need.TOPICS)
    if known_need and not (asks_for_more and known_need in (Need.ANSWER, Need.BACKGROUND)):
        need = known_need
    if need is Need.TOPICS and intent.last_time:
        need = Need.ANSWER
    elif need is Need.TOPICS:
        intent = replace(intent, topic=without_framing(intent.topic))
    async with runtime.db.read() as session:
        threads = await filters.chosen_threads(session, dataset.id, request)
        thread = request.thread_id and await load_continued(
            session, dataset.id, request.thread_id, request.thread_window, text, meter.masked
        )
        recent = thread.recent if thread and intent.points_back else []
        people = [] if named else await people_meant(session, dataset.id, view, text, recent)
        focus = Focus()
        may_be_summarised = need is Need.ANSWER and runtime.providers.language_model
        if intent.is_about_time or need is Need.TOPICS or may_be_summarised:
            allowed = filters.episode_filter(dataset.id, request, threads)
            earlier = allowed & (Episode.thread_id != request.thread_id)
            if intent.is_about_time:
                focus = await find_focus(
                    session, dataset.id, intent, view, utc_offset=utc_offset, episodes=earlier
                )
            elif need is Need.TOPICS:
                focus = await find_topics(session, dataset.id, intent, allowed)
            else:
                focus = await find_summaries(session, dataset.id, intent.topic, earlier)
    if request.thread_id and thread is None:
        trace.degraded.append("thread")
    # If no person explains the pronoun, the last turns' own words have to.
    hints = [subject.removeprefix(UNNAMED) for subject in people] or [
        each[:200] for each in recent[:2]
    ]
    topic = " ".join([intent.topic, *hints]).strip()
    is_searched = need is not Need.NOTHING or not _LISTS.isdisjoint(request.include)
    stop_words = ""
    if (language := language_of(text)) and language != "en":
        content, stop_words = content_and_stop_words(topic, language)
        topic = content or topic
    with trace.stage("embedding"):
        asked = without_names(topic, named) if is_searched else ""
        if question := closing_question(asked):
            topic, asked, recent = question, question, [asked]
        query = replace(await _embedded(meter, asked, recent), text=topic if is_searched else "")
        if stop_words and query.tokens:
            query = _apart_from(query, await meter.query(stop_words))
    if query.degraded:
        trace.degraded.append("embedding")
    return Search(
        runtime,
        meter,
        dataset,
        effective_settings(runtime, dataset.project_settings),
        request,
        intent,
        need,
        query,
        focus,
        people,
        speakers=speakers,
        in_prompt=thread.in_prompt if thread else [],
        searcher=searcher,
        threads=threads,
        trace=trace,
    )


async def in_shared(search: Search, dataset: DatasetRef) -> Search | None:
    """The same search of a shared dataset. None if the query is only about the user's own past."""
    focus, request = search.focus, search.request
    if search.intent.about_me or not search.query.text or (focus.exclusive and not focus.period):
        return None
    async with search.runtime.db.read() as session:
        threads = await filters.chosen_threads(session, dataset.id, request)
    include = [extra for extra in request.include if extra not in ("profile", "episodes")]
    return replace(
        search,
        dataset=dataset,
        request=request.model_copy(update={"include": include}),
        focus=Focus(focus.period, focus.utc_offset, exclusive=focus.exclusive),
        people=[],
        searcher=await search.runtime.corpora.searcher(dataset.id),
        threads=threads,
    )


def _speakers(corpus: Corpus) -> frozenset[str]:
    """As facts name them."""
    names = filter(None, corpus.living_labels("speaker"))
    return frozenset([USER, *map(entity_name, names)])


def _latest_offset(corpus: Corpus) -> int:
    """Whose "yesterday" it is: that of the latest speaker's clock."""
    return int(corpus.column("offset")[corpus.column("said").argmax()]) if len(corpus) else 0


def _apart_from(query: Query, stop_words: Query) -> Query:
    """To an embedder that knows only English, all German is alike. That likeness is taken out."""
    if query.vector is None or stop_words.vector is None or query.text == stop_words.text:
        return query
    rest = query.vector - (query.vector @ stop_words.vector) * stop_words.vector
    return replace(query, vector=rest / (np.linalg.norm(rest) or 1), is_misread=True)


async def _embedded(meter: Meter, text: str, recent: list[str]) -> Query:
    if not recent:
        return await meter.query(text)
    query, context = await asyncio.gather(meter.query(text), meter.query(" ".join(recent[1::-1])))
    if query.vector is None or context.vector is None:
        return query
    blend = query.vector + np.float32(_THREAD_WEIGHT) * context.vector
    return replace(query, vector=blend / np.linalg.norm(blend))
