"""Has a language model answer from each context block, and then mark its own answers."""

import asyncio
from collections.abc import Sequence

from app.config.settings import Settings
from app.extractor.prompted.prompts import fenced
from app.kit.errors import SetupError
from app.providers.protocols import Prompt
from app.runtime.providers import open_providers
from benchmarks.conversations import Question

_ANSWER = "Answer the question in a few words, from the memory alone. Give dates as dates."
_MARK = "Does the answer say what the expected answer says? Reply CORRECT or WRONG."


def judge(settings: Settings, questions: Sequence[Question], contexts: Sequence[str]) -> float:
    """The share of answers marked correct."""

    async def run() -> float:
        async with open_providers(settings.model_copy(update={"embedder": "none"})) as providers:
            model = providers.language_model
            if model is None:
                raise SetupError("--judge needs GEMINI_API_KEY, or MEMSHELF_LLM=openai.")

            async def ask(task: str, **data: str) -> str:
                reply = await model.complete(Prompt(task, [("user", fenced(data))]))
                if reply.failure:
                    raise reply.failure
                return reply.text

            correct = 0
            for question, context in zip(questions, contexts, strict=True):
                answer = await ask(_ANSWER, memory=context, question=question.text)
                mark = await ask(
                    _MARK, question=question.text, expected=question.answer, answer=answer
                )
                correct += mark.strip("* ").upper().startswith("CORRECT")
        return correct / len(questions)

    return asyncio.run(run())
