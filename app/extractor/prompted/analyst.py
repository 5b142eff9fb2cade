"""The analyst that asks a language model, and repairs what it can of the replies."""

import json
import logging
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, get_args

from dateutil.relativedelta import relativedelta
from pydantic import ValidationError
from pydantic.alias_generators import to_snake

from app.extractor import summaries
from app.extractor.prompted import prompts
from app.extractor.protocols import Background, Digest, KnownFact, Proposal, Said, Turn, Verdict
from app.providers.protocols import Completion, Prompt, PromptTooLong, ProviderError
from app.text.cleaning import clean_json
from app.text.predicates import REQUEST

_NEEDED = ("subject", "predicate", "object", "quote")
_DOSED = re.compile(r"takes (.+) at a dos(?:e|age) of")
# With less than this, it is our own rules that do not fit, and halving cannot help.
_MIN_PART_CHARS = 500
_MIN_PART_TURNS = 4

log = logging.getLogger(__name__)


class PromptedAnalyst:
    def __init__(self, complete: Callable[[Prompt, str], Awaitable[Completion]]) -> None:
        self._model = complete

    async def _complete(self, prompt: Prompt, stage: str) -> str:
        return (await self._model(prompt, stage)).text

    async def digest(
        self, turns: Sequence[Turn], *, previous: str | None, background: Background | None
    ) -> Digest:
        try:
            return await self.digest_whole(turns, previous=previous, background=background)
        except PromptTooLong as error:
            start, end = _halves(turns, error)
        first = await self.digest(start, previous=previous, background=background)
        background = background and replace(background, earlier=[*background.earlier, *start])
        second = await self.digest(end, previous=first.summary, background=background)
        return Digest(
            second.summary,
            list(dict.fromkeys(first.key_learnings + second.key_learnings)),
            first.proposals + second.proposals,
        )

    async def digest_whole(
        self, turns: Sequence[Turn], *, previous: str | None, background: Background | None
    ) -> Digest:
        """In one call, whether or not the model has room."""
        reply = _parse(await self._complete(prompts.digest(turns, previous, background), "digest"))
        if isinstance(reply, list) and background is not None:
            reply = {"facts": reply, "summary": summaries.rolling_summary(turns, previous)}
        summary = reply.get("summary") if isinstance(reply, dict) else None
        if not isinstance(summary, str) or not summary.strip():
            raise ProviderError("malformed_reply", 'the reply has no "summary"')
        facts = [] if background is None else reply.get("facts")
        if not isinstance(facts, list):
            raise ProviderError("malformed_reply", 'the reply has no list of "facts"')
        proposals = [_proposal(fact, background.facts if background else []) for fact in facts]
        if proposals and not any(
            each.subject and each.predicate and each.quote for each in proposals
        ):
            raise ProviderError("malformed_reply", f"no fact has all of {', '.join(_NEEDED)}")
        learnings = reply.get("keyLearnings")
        if not isinstance(learnings, list):
            learnings = [each.statement for each in proposals]
        return Digest(
            summary.strip(), [each for each in learnings if isinstance(each, str)], proposals
        )

    async def judge(self, pairs: Sequence[tuple[Said, Said]]) -> list[Verdict]:
        try:
            reply = _parse(await self._complete(prompts.judge(pairs), "judge"))
        except PromptTooLong:
            if not (half := len(pairs) // 2):
                raise
            return await self.judge(pairs[:half]) + await self.judge(pairs[half:])
        try:
            entries = reply if isinstance(reply, list) else reply["verdicts"]
            by_pair = {int(entry["pair"]): entry["verdict"].lower() for entry in entries}
            verdicts = [by_pair[number] for number in range(len(pairs))]
        except (LookupError, TypeError, ValueError, AttributeError):
            raise ProviderError("malformed_reply", "not every pair has a verdict") from None
        if not set(verdicts) <= set(get_args(Verdict)):
            raise ProviderError("malformed_reply", "a verdict is not one of those offered")
        return verdicts

    async def condense(self, turns: Sequence[Turn], *, previous: str | None) -> str:
        try:
            return await self._complete(prompts.condense(turns, previous), "compact")
        except PromptTooLong as error:
            start, end = _halves(turns, error)
        return await self.condense(end, previous=await self.condense(start, previous=previous))

    async def synthesize(self, statements: Sequence[str], *, query: str) -> str:
        return await self._complete(prompts.synthesize(statements, query), "synthesis")


def _halves(turns: Sequence[Turn], error: PromptTooLong) -> tuple[Sequence[Turn], Sequence[Turn]]:
    """Of turns that the model had no room for. A lone one is cut at a sentence's end or a space."""
    if sum(turn.size for turn in turns) < _MIN_PART_CHARS and len(turns) <= _MIN_PART_TURNS:
        raise error
    log.warning("A window is too long for the model, and is read in halves. See: memshelf doctor")
    if half := len(turns) // 2:
        return turns[:half], turns[half:]
    [turn] = turns
    middle = turn.size // 2
    breaks = (turn.text.rfind(mark, middle // 2, middle) for mark in ("\n", ". ", "。", " "))
    cut = next((at + 1 for at in breaks if at >= 0), middle)
    return [replace(turn, text=turn.text[:cut])], [replace(turn, text=turn.text[cut:])]


def _parse(text: str) -> Any:
    """The JSON in a reply, even with a code fence or a remark around it."""
    start = re.search(r"[{\[]", text)
    try:
        decoder = json.JSONDecoder(strict=False)
        return clean_json(decoder.raw_decode(text, start.start() if start else 0)[0])
    except (ValueError, RecursionError):
        raise ProviderError("malformed_reply", "the reply is not complete JSON") from None


def _proposal(fact: object, known: Sequence[KnownFact]) -> Proposal:
    """The fact, less any field that makes no sense. The checks refuse one that is incomplete."""
    fields = {to_snake(key): value for key, value in fact.items()} if isinstance(fact, dict) else {}
    if type(fields.get("object")) in (int, float):
        fields["object"] = str(fields["object"])
    fields |= {name: "" for name in _NEEDED if not isinstance(fields.get(name), str)}
    if dosed := _DOSED.fullmatch(fields["predicate"]):
        fields |= {"predicate": "takes", "object": f"{dosed[1]} {fields['object']}"}
    fields["precision"] = {4: "year", 7: "month"}.get(
        len(str(fields.get("starts_on") or "")), "day"
    )
    fields["starts_on"], fields["ends_on"] = (
        _day(fields.get("starts_on")),
        _day(fields.get("ends_on"), last=True),
    )
    kind, ids = fields.get("kind"), fields.get("replaces")
    if kind == "request":
        fields |= {"subject": "user", "predicate": REQUEST, "object_type": None}
    named = {str(number) for number in (ids if isinstance(ids, list) else [ids])}
    fields |= {
        "kind": "state" if kind in ("constraint", "request") else kind,
        "is_constraint": kind == "constraint",
        "replaces": [fact.triple for number, fact in enumerate(known, 1) if str(number) in named],
        "doubts": [],
        "from_rules": False,
    }
    try:
        return Proposal.model_validate(fields)
    except ValidationError as error:
        wrong = {problem["loc"][0] for problem in error.errors()}
        return Proposal.model_validate({k: v for k, v in fields.items() if k not in wrong})


def _day(value: object, *, last: bool = False) -> date | None:
    """A date from "2021-03-09", or the first or `last` day of "2021-03" or "2021"."""
    parts = re.match(r"([12]\d{3})(?:-(\d\d))?(?:-(\d\d))?", str(value))
    if parts is None:
        return None
    try:
        day = date(int(parts[1]), int(parts[2] or (12 if last else 1)), int(parts[3] or 1))
    except ValueError:
        return None
    return day + relativedelta(day=31) if last and not parts[3] else day
