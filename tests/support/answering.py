"""Plays the language model's part in an answer."""

import json


def prompt_of(body):
    if "messages" in body:
        return body["messages"][-1]["content"]
    return body["contents"][-1]["parts"][0]["text"]


def lines_of(body):
    """By number."""
    return json.loads(prompt_of(body).split("\n")[1])["memory"]


def reply(answer="", cited=(), known=True, searches=()):
    citations = [{"line": int(line), "quote": quote} for line, quote in cited]
    fields = {"searches": searches, "citations": citations, "known": known, "answer": answer}
    return json.dumps(fields)


def citing(body, *words):
    """An answer that repeats every line that it was shown, and cites those with the words."""
    lines = lines_of(body)
    cited = [(number, word) for word in words for number, line in lines.items() if word in line]
    return reply(" | ".join(lines.values()), cited) if cited else reply("No idea.", known=False)


def answers_with(model, *words):
    model.rule = lambda stage, body: citing(body, *words) if stage == "text" else None


async def ask(api, question, status=200, **body):
    body = {"dataset": api.dataset, "question": question} | body
    return await api.call("POST", "/v1/memory/answer", body, status)
