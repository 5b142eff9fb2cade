"""Settles whether each type that an SDK exports is held to a request's rules or to a reply's."""

import json
import re


def settle_directions(sdk, routes):
    """They are described as both. A type that no request uses is taken for a reply."""
    calls = {name: entry for name, entry in sdk["entries"].items() if not _is_type(name, entry)}
    surfaces = (routes, sdk | {"entries": calls})
    accepted, returned = (
        {_plain(name) for surface in surfaces for name in _reached(surface, aspect)}
        for aspect in ("accepts", "returns")
    )
    for name, entry in sdk["entries"].items():
        if _is_type(name, entry):
            if _plain(name) not in accepted:
                del entry["accepts"]
            elif _plain(name) not in returned:
                del entry["returns"]
    return sdk


def _is_type(name, entry):
    return name.startswith("type ") and "returns" in entry


def _plain(name):
    """ "type types.SettingsInput" and "Settings-Input" are one type."""
    return re.split(r"[ .]", name)[-1].replace("-", "")


def _reached(surface, aspect):
    names, unread = set(), [entry.get(aspect) for entry in surface["entries"].values()]
    while new := set(re.findall(r'"\$ref": "([^"]+)"', json.dumps(unread))) - names:
        names |= new
        unread = [surface["schemas"][name] for name in new]
    return names
