"""Calls Mem0's routes as its clients do."""


class Mem0:
    def __init__(self, api):
        self.api = api

    async def send(self, method, path, json=None, **params):
        headers = {"Authorization": f"Token {self.api.key}"}
        return await self.api.send(method, f"/mem0{path}", json, headers, params=params)

    async def call(self, method, path, json=None, status=200, **params):
        reply = await self.send(method, path, json, **params)
        assert reply.status_code == status, reply.text
        return reply.json()

    async def add(self, messages, status=200, **body):
        body = {"messages": messages, "user_id": "ana"} | body
        return await self.call("POST", "/v3/memories/add/", body, status)

    async def remember(self, text, **body):
        """The id of the one memory."""
        [result] = (await self.add(text, **{"infer": False} | body))["results"]
        return result["id"]

    async def search(self, query, filters=None, status=200, **body):
        body |= {"query": query, "filters": filters or {"user_id": "ana"}}
        return await self.call("POST", "/v3/memories/search/", body, status)

    async def found(self, query, filters=None, **body):
        return texts(await self.search(query, filters, **body))

    async def list(self, filters=None, status=200, **body):
        body |= {"filters": filters or {"user_id": "ana"}}
        return await self.call("POST", "/v3/memories/", body, status)

    async def listed(self, filters=None, **body):
        return sorted(texts(await self.list(filters, **body)))


def chat(*turns):
    return [dict(zip(("role", "content"), turn.split(": ", 1), strict=True)) for turn in turns]


def texts(reply):
    return [memory["memory"] for memory in reply["results"]]
