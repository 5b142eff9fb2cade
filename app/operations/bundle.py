"""Fetches into one folder everything that a first start would, for a machine with no network."""

import asyncio
import shutil
from pathlib import Path

from app.config.settings import Settings
from app.database.binaries import postgres_bin
from app.kit.errors import SetupError
from app.providers.local import model_files
from app.providers.local.embedder import hub_name


async def make_bundle(settings: Settings, folder: Path) -> None:
    folder = folder.resolve()
    elsewhere = dict.fromkeys(("bundle_dir", "postgres_bin"))
    into_folder = settings.model_copy(update=elsewhere | {"cache_dir": folder})
    had_packages = (folder / "downloads").exists()
    await postgres_bin(into_folder)
    if not had_packages:  # what Postgres was installed from
        shutil.rmtree(folder / "downloads", ignore_errors=True)
    is_quantised = {model_files.DEFAULT_MODEL: False, settings.rerank_model: True}
    if settings.embed_model and settings.provider(settings.embedder) == "local":
        is_quantised[hub_name(settings.embed_model)] = False
    for model, quantised in is_quantised.items():
        if not Path(model).expanduser().is_dir():
            try:
                await asyncio.to_thread(model_files.download, model, folder, quantised=quantised)
            except (OSError, ValueError) as error:
                raise SetupError(f"Could not download {model} to {folder}: {error}") from error
