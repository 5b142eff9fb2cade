"""Calls to the routes for records."""

from urllib.parse import quote


def record_path(api, name="", rest="", dataset=None):
    """`name` is a type and an id with a space between them."""
    parts = "".join(f"/{quote(part, safe='')}" for part in name.split(" ", 1) if part)
    return api.path("records", f"/records{parts}{rest}", dataset)


async def put_record(api, name, data, at=None, dataset=None, **body):
    body = {"data": data, "validAt": at} | body
    return await api.call("PUT", record_path(api, name, dataset=dataset), body)


async def put_records(api, records, status=200, dataset=None):
    path = record_path(api, rest="/batch", dataset=dataset)
    return await api.call("POST", path, {"records": records}, status)


async def data_of(api, name, **params):
    return (await api.get(record_path(api, name), **params))["record"]["data"]


async def history(api, name, **params):
    """Each version's day and data, oldest first."""
    versions = (await api.get(record_path(api, name, "/history"), **params))["versions"]
    return [(version["validAt"][:10], version["data"]) for version in reversed(versions)]


async def listed(api, **params):
    return {r["id"]: r["data"] for r in (await api.get(record_path(api), **params))["records"]}
