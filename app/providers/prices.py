"""What a model call costs."""

from app.config.settings import Settings

# US dollars for a million input and output tokens: list prices as of December 2026.
_PRICES = {
    "gemini-3.5-flash-lite": (0.30, 2.50),
    "gemini-3.5-flash": (1.50, 9.00),
    "gemini-3.1-flash-lite": (0.25, 1.50),
    "gemini-2.5-flash": (0.30, 2.50),
    "gemini-2.5-flash-lite": (0.10, 0.40),
    "gemini-embedding-001": (0.15, 0.0),
    "gemini-embedding-2": (0.20, 0.0),
    "gpt-6-luna": (0.10, 0.50),
    "gpt-4o-mini": (0.15, 0.60),
    "text-embedding-3-small": (0.02, 0.0),
    "text-embedding-3-large": (0.13, 0.0),
}


def price(settings: Settings, kind: str, service: str, model: str) -> tuple[float, float] | None:
    """Dollars for a million input and output tokens, or None if that is not known."""
    if service == "local":
        return 0.0, 0.0
    if kind == "embed" and settings.embed_price is not None:
        return settings.embed_price, 0.0
    if kind == "llm" and (settings.llm_input_price, settings.llm_output_price) != (None, None):
        return settings.llm_input_price or 0.0, settings.llm_output_price or 0.0
    return _PRICES.get(model.rpartition("/")[2])
