"""A small document, and calls that put and read documents."""

import json
from urllib.parse import quote

HANDBOOK = """\
# Handbook

## Refunds

### Pro plan

Customers may ask for their money back within 30 days.

## Shipping

Parcels leave the Zanzibar warehouse on Tuesdays.

## Support

The desk is staffed from nine to five.
"""
EDITED = HANDBOOK.replace("30 days", "14 days")


def document_path(api, name, dataset=None):
    return api.path("documents", f"/documents/{quote(name)}", dataset)


async def put(api, name="handbook.md", body=HANDBOOK, status=201, metadata=None, **options):
    params = {} if metadata is None else {"metadata": json.dumps(metadata)}
    path = document_path(api, name, options.pop("dataset", None))
    return await api.call("PUT", path, status=status, content=body, params=params, **options)


async def passages(api, name="handbook.md"):
    return (await api.get(document_path(api, name), limit=500))["passages"]


async def names(api, **params):
    listed = await api.get(api.path("documents", "/documents"), **params)
    return sorted(document["name"] for document in listed["documents"])


def sections(count, word="item"):
    return "".join(f"## Part {n}\n\nThis is {word} number {n}.\n\n" for n in range(count))
