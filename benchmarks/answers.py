"""Asks `POST /v1/memory/answer` each question, and writes the answers for a marker.

    GEMINI_API_KEY=... uv run python -m benchmarks.answers BEAM_FOLDER OUTPUT_FOLDER

`answers.jsonl` has each reply, or its error. `key.jsonl` has what each is marked against.
"""

from app.database.models.base import Json
from app.memory.answers.schemas import DEFAULT_TOKENS
from benchmarks.blocks import read_arguments, write_replies
from benchmarks.costs import Tokens, priced_server, usual_settings

# The first call shows at most half of the budget. This allows for a second call on some questions.
_PER_QUESTION = Tokens(input=DEFAULT_TOKENS * 3 // 4, output=500)


def main() -> None:
    samples, folder = read_arguments("Write the server's answers, and their key.")
    settings = usual_settings()
    if settings.provider(settings.llm) == "local":
        raise SystemExit("This needs GEMINI_API_KEY, or MEMSHELF_LLM=openai.")
    count = sum(len(sample.questions) for sample in samples)
    asking = Tokens(*(count * each for each in _PER_QUESTION))
    replies: list[Json] = []
    with priced_server((each for s in samples for each in s.sessions), asking) as server:

        def ask(dataset: str, question: str) -> Json:
            body = {"dataset": dataset, "question": question}
            replies.append(server.http.post("/v1/memory/answer", json=body).json())
            return replies[-1]

        write_replies(server, samples, folder / "answers.jsonl", ask)
    answered = [reply for reply in replies if "error" not in reply]
    calls, tokens = sum(r["calls"] for r in answered), sum(r["tokens"]["total"] for r in answered)
    print(f"{len(answered)} of {count} were answered, in {calls} calls and {tokens:,} tokens.")
    if len(answered) < count:
        raise SystemExit("The others have their errors in answers.jsonl.")


if __name__ == "__main__":
    main()
