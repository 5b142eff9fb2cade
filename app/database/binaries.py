"""Finds the Postgres programs, fetching conda-forge's build on first use."""

from pathlib import Path

from app.config.settings import Settings
from app.kit.downloads import install_once
from app.kit.terminal import terminal

# A data folder opens only under the major version that made it.
POSTGRES_MAJOR = 18


async def postgres_bin(settings: Settings) -> Path:
    if settings.postgres_bin:
        return settings.postgres_bin
    folder = settings.download_folder(f"postgres-{POSTGRES_MAJOR}")
    await install_once(
        folder,
        _install,
        what=f"Postgres {POSTGRES_MAJOR} and pgvector",
        otherwise="Or set DATABASE_URL to a Postgres that has pgvector, "
        "or MEMSHELF_POSTGRES_BIN to the bin folder of one.",
    )
    return folder / "bin"


async def _install(folder: Path) -> None:
    import rattler

    downloads = folder.parent / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        [f"postgresql {POSTGRES_MAJOR}.*", "pgvector >=0.8"],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    terminal.print(f"  {len(records)} packages, {megabytes:.0f} MB")
    await rattler.install(records, folder, cache_dir=downloads, show_progress=terminal.is_terminal)
