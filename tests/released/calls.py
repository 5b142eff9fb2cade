"""Makes a call in the form in which it is recorded."""

# These differ from one call to the next.
_FLEETING = {"exportedAt", "lastUsedAt", "token"}


async def answer(http, call, tokens):
    headers = dict(call.get("headers", {}))
    if "as" in call:
        headers["Authorization"] = f"Bearer {tokens[call['as']]}"
    reply = await http.request(*call["route"].split(), json=call.get("json"), headers=headers)
    body = lasting(reply.json()) if reply.is_success else {"code": reply.json()["code"]}
    return {"status": reply.status_code, "body": body}


def lasting(value):
    if isinstance(value, dict):
        return {key: lasting(item) for key, item in value.items() if key not in _FLEETING}
    return [lasting(item) for item in value] if isinstance(value, list) else value
