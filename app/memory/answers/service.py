"""Answers a question in a bounded loop: recall, ask the model, and recall again if it asks to."""

from collections.abc import Sequence

from app.jobs.webhooks.events import cap_reached
from app.kit import clock
from app.kit.errors import Conflict, NoLanguageModel
from app.memory.answers import prompts
from app.memory.answers.evidence import Evidence
from app.memory.answers.schemas import DEFAULT_TOKENS, Answer, AnswerRequest, SearchMade, TokensUsed
from app.memory.answers.searching import NEEDS, as_recall
from app.memory.recall.service import Reach, find, keep_record, reach_of
from app.memory.sources.citations import Citation
from app.providers.protocols import PromptTooLong, ProviderError
from app.runtime import Caller, Meter, Runtime
from app.runtime.caps import CapReached
from app.tenancy.datasets.service import Lock, dataset_by_id

MAX_CALLS = 4
_NOT_KNOWN = "Memory does not hold the answer to this."
# With less room than this, a search could show next to nothing.
_LEAST_SEARCH_TOKENS = 100
_CITE_EXACTLY = (
    "Your last reply had no citation that could be checked. Cite lines by their numbers and copy "
    'each quote exactly, or set "known" to false.'
)
_REPLY_IN_JSON = "Your last reply had no answer. Reply with the JSON object alone."


async def answer(runtime: Runtime, caller: Caller, request: AnswerRequest) -> Answer:
    reach = await reach_of(runtime, caller, request)
    if runtime.providers.language_model is None:
        raise NoLanguageModel("Answering")
    meter = runtime.meter(caller, reach.own, "answer")
    answering = Answering(runtime, meter, reach, request)
    with meter.span() as counts:
        try:
            reply = await answering.run() if reach.own else answering.not_known()
        except CapReached as error:
            await _announce(runtime, reach, error)
            raise
        counts.update(calls=reply.calls, searches=len(reply.searches))
    if unused := [extra for extra in request.include if extra not in ("notes", "profile")]:
        reply.warnings.append(f"An answer has no extras, so {', '.join(unused)} had no effect.")
    reply.warnings += [*request.warnings(), *reach.warnings]
    return reply


async def _announce(runtime: Runtime, reach: Reach, error: CapReached) -> None:
    """A webhook's call is a job, which needs a dataset that exists."""
    async with runtime.db.write() as session:
        if reach.own and (dataset := await dataset_by_id(session, reach.own.id, Lock.SHARED)):
            await cap_reached(session, dataset, error)


class Answering:
    """For one question. It holds no connection while the model is called."""

    evidence: Evidence

    def __init__(
        self,
        runtime: Runtime,
        meter: Meter,
        reach: Reach,
        request: AnswerRequest,
        remarks: Sequence[str] = (),
    ) -> None:
        self._runtime, self._meter, self._reach, self._request = runtime, meter, reach, request
        self._remarks = list(remarks)
        self._budget = request.max_tokens or DEFAULT_TOKENS
        self._searches: list[SearchMade] = []
        self._degraded: list[str] = []
        self._tokens = TokensUsed()
        self._calls = 0

    async def run(self) -> Answer:
        await self._meter.check_caps()
        await self._start()
        while True:
            self._calls += 1
            is_last = self._calls == MAX_CALLS
            try:
                if reply := await self._step(is_last=is_last):
                    return reply
            except PromptTooLong:
                if is_last:
                    raise
                self._budget = max(1, min(self._budget // 2, self.evidence.tokens))
                await self._start()

    def not_known(self, *warnings: str) -> Answer:
        return self._reply(_NOT_KNOWN, False, [], warnings)

    async def _start(self) -> None:
        """Recall of the question itself, with half of the budget."""
        async with self._runtime.db.read() as session:
            self.evidence = await Evidence.begin(session, self._reach)
        self._searches = []
        await self._search(SearchMade(query=self._request.question), (self._budget + 1) // 2)

    async def _search(self, search: SearchMade, max_tokens: int) -> None:
        is_first = not self._searches
        request = as_recall(self._request, search, max_tokens, is_first=is_first)
        found = await find(self._runtime, self._meter, self._reach, request, NEEDS[search.breadth])
        async with self._runtime.db.read() as session:
            await self.evidence.add(session, found)
        self._searches.append(search)
        self._degraded += found.search.trace.degraded
        # A brief must not keep notes from being pruned, or fill the list of recent recalls.
        if not self._calls and self._meter.caller.channel != "worker":
            await keep_record(found, self.evidence.tokens)

    def _room(self) -> int:
        return min(self._budget - self.evidence.tokens, self._budget // 2)

    async def _step(self, *, is_last: bool) -> Answer | None:
        """One call. None if another is needed."""
        may_search = not is_last and self._room() >= _LEAST_SEARCH_TOKENS
        text = await self._ask(may_search=may_search)
        async with self._runtime.db.read() as session:
            stands = await self.evidence.still_stands(session)
        if not stands:
            if is_last:
                message = "Part of memory was erased or changed during the answer. Ask again."
                raise Conflict(message, code="memory_changed")
            await self._start()
            return None
        reply = prompts.read_reply(text)
        wanted = [each for each in reply.searches if may_search and each not in self._searches]
        if wanted := wanted[: prompts.SEARCHES_PER_CALL]:
            for place, search in enumerate(wanted):
                await self._search(search, max(1, self._room() // (len(wanted) - place)))
            return None
        return self._conclude(reply, is_last=is_last)

    async def _ask(self, *, may_search: bool) -> str:
        request = self._request
        prompt = prompts.answering(
            request.question,
            request.valid_at or request.as_of or clock.now(),
            self.evidence.shown(),
            self._searches[1:],
            may_search=may_search,
            remarks=list(dict.fromkeys(self._remarks)),
        )
        completion = await self._meter.complete(prompt, "answer")
        self._tokens.input += completion.input_tokens
        self._tokens.output += completion.output_tokens
        self._tokens.total = self._tokens.input + self._tokens.output
        return completion.text

    def _conclude(self, reply: prompts.Reply, *, is_last: bool) -> Answer | None:
        citations, refused = self.evidence.checked(reply.citations)
        warnings = [f"Citations that failed the check were left out: {refused}."] if refused else []
        # A model that only repeats a search has not yet said whether it knows.
        if not reply.known and (reply.answer or not reply.searches or is_last):
            return self._reply(reply.answer or _NOT_KNOWN, False, citations, warnings)
        if reply.answer and citations:
            return self._reply(reply.answer, True, citations, warnings)
        if not is_last:
            self._remarks.append(_CITE_EXACTLY if reply.answer else _REPLY_IN_JSON)
            return None
        if not reply.answer:
            raise ProviderError("malformed_reply", 'the reply is not JSON with an "answer"')
        return self.not_known("The model's answer was withheld, since no citation bore it out.")

    def _reply(
        self, text: str, known: bool, citations: list[Citation], warnings: Sequence[str]
    ) -> Answer:
        return Answer(
            answer=self._meter.masked(text),
            known=known,
            citations=citations,
            tokens=self._tokens,
            calls=self._calls,
            searches=self._searches,
            degraded=list(dict.fromkeys(self._degraded)),
            warnings=list(warnings),
        )
