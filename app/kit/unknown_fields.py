"""Tells a caller which fields of a request were dropped, and what they may have meant."""

import json
from collections.abc import Mapping
from difflib import get_close_matches

from pydantic import BaseModel

from app.text.cleaning import clean_text, clip

_MOST = 20


def unknown_fields(
    model: type[BaseModel], sent: object, synonyms: Mapping[str, str] = {}, within: str = ""
) -> list[str]:
    """`synonyms` gives our field for other products' names, in lower case and with no "_"."""
    if not isinstance(sent, dict):
        return []
    real = {name: field.alias or name for name, field in model.model_fields.items()}
    unknown = [str(name) for name in sent if name not in real and name not in real.values()]
    choices = {name.lower(): name for name in real.values()} | dict(synonyms)
    warnings = []
    for name in (clip(clean_text(name), 60) for name in unknown[:_MOST]):
        [nearest] = get_close_matches(name.lower().replace("_", ""), choices, n=1, cutoff=0)
        warnings.append(
            f"Unknown field {json.dumps(within + name, ensure_ascii=False)} was ignored. "
            f'The nearest is "{within}{choices[nearest]}".'
        )
    if len(unknown) > _MOST:
        warnings.append(f"{len(unknown) - _MOST} more unknown fields were ignored.")
    return warnings
