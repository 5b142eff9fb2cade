"""One turn of chat with memory: what an app does with the API, done in one call."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from uuid import UUID

from app.console.playground import schemas
from app.extractor.prompted import prompts
from app.kit.errors import NoLanguageModel
from app.memory.messages.content import text_of
from app.memory.messages.preparing import prepare
from app.memory.messages.schemas import MessageCreate, Prepare, Prepared, Tokens
from app.memory.messages.service import append
from app.memory.recall.schemas import Recall, RecallRequest
from app.memory.recall.service import recall
from app.memory.threads.service import get_thread
from app.providers.protocols import Prompt
from app.runtime import Caller, Runtime

log = logging.getLogger(__name__)


async def chat(
    runtime: Runtime, caller: Caller, thread_id: UUID, body: schemas.ChatRequest
) -> schemas.ChatReply:
    async with runtime.db.read() as session:
        _, dataset = await get_thread(session, caller, thread_id)
    model = runtime.providers.language_model
    if model is None:
        raise NoLanguageModel("Chat")
    question = MessageCreate(role="user", content=body.content)
    [asked] = await append(runtime, caller, thread_id, [question])
    bounds = Prepare(message_limit=body.message_limit, stepped=True)
    window = await prepare(runtime, caller, thread_id, bounds)
    request = RecallRequest(
        dataset=dataset.name,
        query=body.content[:2000],
        include=["profile", "episodes", "synthesis", "raw"],
        thread_id=thread_id,
        thread_window=window.shown_count,
    )
    try:
        recalled = await recall(runtime, caller, request)
    except Exception as error:
        log.warning("Chat went on without recall: %s", type(error).__name__)
        recalled = Recall(degraded=["recall"])

    meter = runtime.meter(caller, dataset, "chat")
    prompt = _prompt(body.system_prompt, window, recalled, meter.masked)
    started = time.perf_counter()
    reply = await meter.complete(prompt, "chat")
    answer = MessageCreate(
        role="assistant",
        content=reply.text,
        model=model.model,
        tokens=Tokens(
            input=reply.input_tokens,
            output=reply.output_tokens,
            total=reply.input_tokens + reply.output_tokens,
        ),
        latency_ms=round((time.perf_counter() - started) * 1000),
    )
    [answered] = await append(runtime, caller, thread_id, [answer])
    return schemas.ChatReply(
        user_message=asked,
        assistant_message=dict(answered, content=reply.text),
        compacted=asked.compacted or answered.compacted,
        prepare=window,
        recall_summary=schemas.RecallSummary(
            episode_count=recalled.episodes.episode_count if recalled.episodes else 0,
            fact_count=recalled.fact_count,
            has_context=bool(recalled.context),
            has_synthesis=recalled.synthesis is not None,
        ),
        recall=recalled if body.verbose else None,
    )


def _prompt(
    instructions: str | None, window: Prepared, recalled: Recall, mask: Callable[[str], str]
) -> Prompt:
    """What changes with each question comes last, so that the provider's prompt cache holds."""
    said: list[tuple[str, str]] = [
        (message.role, mask(text_of(message.content))) for message in window.messages
    ]
    episodes = (recalled.episodes and recalled.episodes.episodes) or []
    found = {
        "context": recalled.turn_context,
        "synthesis": recalled.synthesis,
        "episodes": [episode.summary for episode in episodes],
        "toolResults": [text for role, text in said if role == "tool"],
    }
    turns = [(role, text) for role, text in said if text and role in ("user", "assistant")]
    if any(found.values()):
        question = turns.pop()[1] if turns and turns[-1][0] == "user" else ""
        turns.append(("user", f"{question}\n\n{prompts.fenced(found)}".lstrip()))
    earlier = {"earlierInThisThread": [text for role, text in said if role == "system"]}
    prompt = prompts.chat(instructions, earlier, turns)
    return replace(prompt, system=f"{prompt.system}\n\n{recalled.stable_context}".rstrip())
