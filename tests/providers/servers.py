"""How servers that speak OpenAI's API differ, as rules for the stand-in."""

import json
import re

from tests.support.stand_in import digest, fact, openai_error, openai_reply

_FACTS = {"I live in": "lives in", "I am allergic to": "is allergic to", "I collect": "collects"}


def compatible(model, **more):
    url = f"{model.url}/v1"
    return {"llm": "openai", "llm_model": "m", "llm_base_url": url, "embed_base_url": url} | more


def prompt_of(body):
    return "".join(message["content"] for message in body["messages"])


def tokens(body):
    return len(prompt_of(body)) * 2 // 7


def reading(stage, body):
    if stage != "digest":
        return None
    facts = [
        fact(_FACTS[said[1]], said[2], said[0], turn=message["turn"])
        for message in json.loads(body["messages"][-1]["content"].split("\n")[1])["messages"]
        for said in re.finditer(rf"({'|'.join(_FACTS)}) (\w+)", message.get("user", ""))
    ]
    return openai_reply(digest(*facts), prompt_tokens=tokens(body))


def ollama(context, kept):
    """It reads only the end of a longer prompt, and answers as if all were well."""

    def rule(stage, body):
        if "messages" in body and tokens(body) >= context:
            return openai_reply(
                digest(summary="Without the rules."),
                prompt_tokens=kept,
                system_fingerprint="fp_ollama",
            )
        return reading(stage, body)

    return rule


def vllm(context):
    def rule(stage, body):
        if "messages" not in body:
            return None
        used, cap = tokens(body), body.get("max_completion_tokens") or body.get("max_tokens") or 0
        limit = f"This model's maximum context length is {context} tokens"
        if used >= context:
            return openai_error(f"{limit}. However, your request has {used} input tokens.")
        if used + cap > context:
            return openai_error(
                f"'max_tokens' or 'max_completion_tokens' is too large: {cap}. {limit} "
                f"and your request has {used} input tokens."
            )
        return reading(stage, body)

    return rule


def openai(stage, body):
    if "max_tokens" in body:
        return openai_error(
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead."
        )
    return reading(stage, body)


def anthropic(stage, body):
    bounds = r'"((?:max|min)(?:Items|Length|imum)|multipleOf|uniqueItems)"'
    if found := re.search(bounds, json.dumps(body.get("response_format"))):
        return openai_error(f"output_config.format.schema: property '{found[1]}' is not supported")
    return reading(stage, body)
