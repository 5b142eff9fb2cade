"""Loads the briefs that a recall names."""

from app.memory.briefs.queries import read_briefs
from app.memory.briefs.schemas import BriefRead
from app.memory.briefs.service import NO_MODEL
from app.memory.recall.query.understanding import Search

# A brief draws on its whole dataset, so it may tell of what any of these would keep out.
_FILTERS = ("where", "thread_ids", "tags", "scopes", "since", "until", "as_of", "valid_at")
_STATES = {
    "pending": "has not been answered yet",
    "withheld": "is withheld until its next refresh, since something was erased or changed",
    "failed": "could not be answered",
}


async def named_briefs(search: Search) -> tuple[list[BriefRead], list[str]]:
    """Those that memory could answer, in the order named, and why any others are missing."""
    request, names = search.request, dict.fromkeys(search.request.briefs)
    fields = type(request).model_fields
    if filters := [
        fields[name].alias for name in _FILTERS if getattr(request, name) not in (None, {})
    ]:
        why = f"they draw on the whole dataset, and the request has {filters[0]}"
        return [], [f"The briefs were left out, because {why}."]
    found = {each.name: each for each in await read_briefs(search.runtime, search.dataset, names)}
    warnings = [
        f'The brief "{name}" {_STATES[found[name].status] if name in found else "does not exist"}.'
        for name in names
        if name not in found or found[name].status != "ready"
    ]
    if warnings and not search.runtime.providers.language_model:
        warnings.append(NO_MODEL)
    return [found[name] for name in names if name in found and found[name].known], warnings
