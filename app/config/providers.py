"""The providers that MEMSHELF_LLM and MEMSHELF_EMBEDDER can name.

Checking the settings, building the provider and the dashboard's status all go by these tables.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class ProviderOption:
    # A class or function that takes the settings. It is imported only if it is chosen.
    factory: str | None
    # The setting that it cannot do without, and that setting's variable.
    needs: tuple[str, str] | None = None

    def missing(self, settings: object) -> str | None:
        """The variable that must be set before it can be chosen."""
        return self.needs[1] if self.needs and not getattr(settings, self.needs[0]) else None


_GEMINI_KEY = ("gemini_api_key", "GEMINI_API_KEY")

LANGUAGE_MODELS = {
    "local": ProviderOption(None),
    "gemini": ProviderOption("app.providers.gemini:GeminiModel", _GEMINI_KEY),
    "openai": ProviderOption(
        "app.providers.openai_compatible:CompatibleModel", ("llm_model", "MEMSHELF_LLM_MODEL")
    ),
}

EMBEDDERS = {
    "local": ProviderOption("app.providers.local.embedder:configured_embedder"),
    "gemini": ProviderOption("app.providers.gemini:GeminiEmbedder", _GEMINI_KEY),
    "openai": ProviderOption(
        "app.providers.openai_compatible:CompatibleEmbedder",
        ("embed_model", "MEMSHELF_EMBED_MODEL"),
    ),
    "none": ProviderOption(None),
}
