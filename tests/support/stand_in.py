"""A local stand-in for Gemini's REST API and OpenAI's, written from their public references."""

import asyncio
import json
import zlib

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from app.text.terms import terms

KEY = "stand-in-key"


def fact(predicate, value, quote, subject="user", **fields):
    return {"subject": subject, "predicate": predicate, "object": value, "quote": quote} | fields


def digest(*facts, summary="The user talked."):
    return json.dumps({"summary": summary, "keyLearnings": ["Something."], "facts": list(facts)})


def google_error(code, status, message, *details):
    error = {"code": code, "status": status, "message": message, "details": list(details)}
    return JSONResponse({"error": error}, code)


def rate_limited(delay):
    info = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}
    return google_error(429, "RESOURCE_EXHAUSTED", "Quota exceeded.", info)


def out_of_quota(quota_id, delay):
    failure = {
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        "violations": [{"quotaId": quota_id}],
    }
    info = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}
    return google_error(429, "RESOURCE_EXHAUSTED", "Quota exceeded.", failure, info)


def openai_error(message, status=400, headers=None, **fields):
    return JSONResponse({"error": {"message": message} | fields}, status, headers)


def gemini_reply(text, reason="STOP"):
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": reason}
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 80, "thoughtsTokenCount": 20}
    return Response(
        json.dumps({"candidates": [candidate], "usageMetadata": usage}),
        media_type="application/json",
    )


def openai_reply(text, reason="stop", prompt_tokens=1000, **fields):
    choice = {
        "index": 0,
        "finish_reason": reason,
        "message": {"role": "assistant", "content": text},
    }
    return JSONResponse(
        {"choices": [choice], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 100}}
        | fields
    )


def vector(text, size):
    """Not of unit length, like Gemini's when cut short. Texts that share words are near."""
    values = [0.0] * size
    for term in terms(text) or [text]:
        values[zlib.crc32(term.encode()) % size] += 3
    return values


class StandIn:
    """A script holds texts, whole responses, and events to wait for. Past it come defaults."""

    def __init__(self):
        self.url = None
        self.reset()
        self.app = Starlette(
            routes=[
                Route("/v1beta/models/{model}:generateContent", self._generate, methods=["POST"]),
                Route("/v1beta/models/{model}:batchEmbedContents", self._embed, methods=["POST"]),
                Route("/v1/chat/completions", self._complete, methods=["POST"]),
                Route("/v1/embeddings", self._embeddings, methods=["POST"]),
                Route("/image.png", self._image),
            ]
        )

    def reset(self):
        self.scripts = {"digest": [], "judge": [], "text": [], "embed": []}
        self.requests = {stage: [] for stage in (*self.scripts, "image")}
        # Given each request that no script covers. It returns a step, or None for the default.
        self.rule = lambda stage, body: None

    async def _image(self, request):
        self.requests["image"].append(request.method)
        return Response()

    async def _next(self, stage, body):
        self.requests[stage].append(body)
        script = self.scripts[stage]
        step = script.pop(0) if script else self.rule(stage, body)
        if isinstance(step, tuple):
            gate, step = step
            await gate.wait()
        return step

    async def _answer(self, body, schema, prompt, wrap):
        fields = (schema or {}).get("properties", {})
        stage = "digest" if "summary" in fields else "judge" if "verdicts" in fields else "text"
        step = await self._next(stage, body)
        if step is None and stage == "judge":
            pairs = json.loads(prompt.split("\n")[1])
            step = json.dumps(
                {"verdicts": [{"pair": p["pair"], "verdict": "neither"} for p in pairs]}
            )
        if step is None:
            step = digest() if stage == "digest" else "A reply from the model."
        return wrap(step) if isinstance(step, str) else step

    async def _generate(self, request):
        if request.headers.get("x-goog-api-key") != KEY:
            return google_error(400, "INVALID_ARGUMENT", "API key not valid.")
        if int(request.headers.get("x-server-timeout", 10)) < 10:
            return google_error(400, "INVALID_ARGUMENT", "Minimum allowed deadline is 10s.")
        body = await request.json()
        schema = body.get("generationConfig", {}).get("responseJsonSchema")
        return await self._answer(
            body, schema, body["contents"][-1]["parts"][0]["text"], gemini_reply
        )

    async def _embed(self, request):
        body = await request.json()
        if len(body["requests"]) > 100:
            return google_error(
                400, "INVALID_ARGUMENT", "At most 100 requests can be in one batch."
            )
        embeddings = [
            {
                "values": vector(
                    " ".join(p["text"] for p in r["content"]["parts"]), r["outputDimensionality"]
                )
            }
            for r in body["requests"]
        ]
        return await self._next("embed", body) or JSONResponse({"embeddings": embeddings})

    async def _complete(self, request):
        body = await request.json()
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        return await self._answer(body, schema, body["messages"][-1]["content"], openai_reply)

    async def _embeddings(self, request):
        body = await request.json()
        size = body.get("dimensions", 384)
        data = [
            {"index": i, "embedding": vector(text, size)} for i, text in enumerate(body["input"])
        ]
        usage = {"prompt_tokens": 7 * len(data), "total_tokens": 7 * len(data)}
        return await self._next("embed", body) or JSONResponse({"data": data[::-1], "usage": usage})

    def hold(self, stage, reply=None):
        """The next call of this stage waits until the returned event is set."""
        gate = asyncio.Event()
        self.scripts[stage].append((gate, reply))
        return gate
