"""The command line. It imports only Typer, and each command then imports what it needs."""

import atexit
import gc
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.agents.catalog import AgentName
from app.cli.running import errors_reported, run

if TYPE_CHECKING:
    from app.config.settings import Settings
    from app.config.variables import Role

cli = typer.Typer(
    help="Self-hosted memory for AI apps and agents. Commands work on the data directly: they "
    "need no key, and the server may be up or down.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_WHOSE = "Whose memory it is, such as a user id."
Dataset = Annotated[str, typer.Option(help=_WHOSE)]
Project = Annotated[
    str | None, typer.Option(help="A project's name or id.", show_default="default")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Where = Annotated[
    str | None, typer.Option(help='Only what has such metadata, like {"team": "billing"}.')
]
Shared = Annotated[
    list[str] | None, typer.Option(help="Another dataset to search too. It may be repeated.")
]
Wait = Annotated[bool, typer.Option(help="Stay until everything is indexed and read for facts.")]


class Format(StrEnum):
    DOCUMENT = "document"
    NOTES = "notes"


def _settings(role: "Role" = "command", **overrides: object) -> "Settings":
    from app.cli.settings import read_settings

    return read_settings(role, **overrides)[0]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("memshelf"))
        raise typer.Exit


@cli.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False,
) -> None:
    pass


@cli.command()
def serve(
    host: Annotated[str | None, typer.Option(show_default="HOST, or localhost")] = None,
    port: Annotated[int | None, typer.Option(show_default="PORT, or 3004")] = None,
    processes: Annotated[
        str | None,
        typer.Option(
            metavar="N|auto",
            help="How many answer requests; auto is one for each core.",
            show_default="MEMSHELF_PROCESSES, or 1",
        ),
    ] = None,
) -> None:
    """Run the HTTP API, the dashboard, MCP over HTTP, and the background work."""
    from app.cli.processes import serve_in_processes

    serve_in_processes(_settings("service", host=host, port=port, processes=processes))


@cli.command()
def worker(
    host: Annotated[str | None, typer.Option(show_default="HOST, or localhost")] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve /health and /metrics here.")
    ] = None,
) -> None:
    """Run the background work alone. Any number may share a database."""
    from app.cli.processes import work

    work(_settings("service", host=host), port)


@cli.command()
def mcp(
    dataset: Annotated[str | None, typer.Option(show_default="one for each git repository")] = None,
    shared: Annotated[
        str, typer.Option(help="The dataset for global and long-term notes.")
    ] = "shared",
    read_shared: Annotated[
        list[str] | None,
        typer.Option(help="A dataset to recall from and never write to. It may be repeated."),
    ] = None,
    project: Project = None,
    repository: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            file_okay=False,
            help="The folder that names the dataset.",
            show_default="the working folder, or the client's root",
        ),
    ] = None,
    hooks: Annotated[
        Path | None, typer.Option(help="Also serve the hooks that use this folder. Setup adds it.")
    ] = None,
) -> None:
    """Serve an agent over standard input and output."""
    import asyncio

    from app.cli.settings import read_settings

    settings, own = read_settings("agent")
    from app.server.mcp.stdio import serve_stdio
    from app.server.mcp.workspace import Workspace

    # Few users see this process's log, so what they must know goes by way of the agent.
    warnings = own.notices if own.ignores_database else []
    workspace = Workspace(dataset, repository)
    asyncio.run(
        serve_stdio(settings, project, workspace, shared, warnings, hooks, read_shared or [])
    )


@cli.command()
def setup(
    agent: Annotated[AgentName, typer.Argument(help="claude-code, cursor or codex.")],
    undo: Annotated[bool, typer.Option("--undo", help="Take out what setup added.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Have a coding agent remember by itself: add the MCP server and hooks to its settings."""
    from app.cli.agents.setup import set_up

    set_up(agent, undo=undo, dry_run=dry_run, confirmed=yes)


@cli.command()
def link(
    clone: Annotated[
        Path | None,
        typer.Argument(
            exists=True,
            file_okay=False,
            resolve_path=True,
            help="Another clone, whose dataset to use.",
            show_default="a dataset named after the remote `origin`",
        ),
    ] = None,
    dataset: Annotated[str | None, typer.Option(help="Use this dataset.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to its own dataset.")] = False,
) -> None:
    """Have this clone of a repository share its memory with others."""
    from app.cli.agents import linking

    linking.link(Path.cwd(), clone, dataset, undo=undo)


@cli.command("dataset")
def dataset_() -> None:
    """Print the dataset that agents use in this folder."""
    from app.server.mcp.repository import datasets_of

    print(datasets_of(Path.cwd()).current)


@cli.command("import")
def import_(
    file: Annotated[
        Path,
        typer.Argument(
            help="PDF, DOCX, PPTX, XLSX, ODT, RTF, HTML, JSON, JSON Lines, CSV, Markdown, text, "
            "a zip, or a folder of documents or transcripts."
        ),
    ],
    dataset: Annotated[str | None, typer.Option(help=_WHOSE)] = None,
    project: Project = None,
    file_format: Annotated[
        Format | None,
        typer.Option(
            "--format",
            help="What Markdown or text becomes. A document replaces its earlier version.",
            show_default="notes for a file, and documents for a folder",
        ),
    ] = None,
    sync: Annotated[
        bool, typer.Option("--sync", help="Remove this folder's documents whose files are gone.")
    ] = False,
    prefix: Annotated[str, typer.Option(help="Goes in front of each document's name.")] = "",
    metadata: Annotated[str | None, typer.Option(help="For each document, as JSON.")] = None,
    split_by_user: Annotated[
        bool, typer.Option("--split-by-user", help="Give each user of a Mem0 export a dataset.")
    ] = False,
    record_type: Annotated[
        str | None, typer.Option(help="Read each row of a CSV or JSON Lines as such a record.")
    ] = None,
    id_column: Annotated[str, typer.Option(help="The column with each record's id.")] = "id",
    date_column: Annotated[
        str | None, typer.Option(help="The column with each row's date.", show_default="now")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check and count.")] = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Import the good records anyway.")
    ] = False,
    date_order: Annotated[str | None, typer.Option(help="dmy or mdy, for 01/02/2024.")] = None,
    timezone: Annotated[str, typer.Option(help="For times that name no zone.")] = "UTC",
    encoding: Annotated[str | None, typer.Option(help="If not UTF-8 or UTF-16.")] = None,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Import documents, conversations, notes or records. A second run stores only what is new."""
    from app.cli import memory
    from app.transfer.importing.schemas import DocumentImportOptions, ImportOptions

    if dataset is None and not split_by_user:
        raise typer.BadParameter("give it, or --split-by-user", param_hint="--dataset")
    for_documents = file_format is Format.DOCUMENT or sync or bool(prefix) or metadata is not None
    for_records = file_format is Format.NOTES or split_by_user or record_type is not None
    if for_documents and for_records:
        raise typer.BadParameter(
            "--format notes, --record-type and --split-by-user do not go with options for documents"
        )
    if file_format is Format.NOTES and file.is_dir():
        raise typer.BadParameter("notes come from one file, or a zip", param_hint="--format")
    if record_type is not None and file.is_dir():
        raise typer.BadParameter("records come from one file, or a zip", param_hint="--record-type")
    if sync and file.is_file():
        raise typer.BadParameter("it takes a folder", param_hint="--sync")
    document_options = DocumentImportOptions(
        prefix=prefix,
        metadata=metadata,
        encoding=encoding,
        sync=sync,
        dry_run=dry_run,
        skip_bad=skip_bad,
    )
    options = ImportOptions(
        filename=file.name,
        dry_run=dry_run,
        skip_bad=skip_bad,
        date_order=date_order,
        timezone=timezone,
        encoding=encoding,
        split_by_user=split_by_user,
        record_type=record_type,
        id_column=id_column,
        date_column=date_column,
    )
    run(
        memory.import_(
            _settings(),
            project,
            dataset,
            file,
            options,
            document_options,
            as_documents=for_documents if for_documents or for_records else None,
            wait=wait,
            as_json=as_json,
        )
    )


@cli.command()
def list_documents(
    dataset: Dataset,
    project: Project = None,
    prefix: Annotated[str | None, typer.Option(help="Only names that begin so.")] = None,
    where: Where = None,
    as_json: AsJson = False,
) -> None:
    """Print a dataset's documents."""
    from app.cli import documents
    from app.memory.documents.schemas import DocumentFilter

    query = DocumentFilter(prefix=prefix, where=where)
    run(documents.list_documents(_settings(), project, dataset, query, as_json=as_json))


@cli.command()
def delete_documents(
    names: Annotated[list[str], typer.Argument(help="As `list-documents` prints them.")],
    dataset: Dataset,
    project: Project = None,
) -> None:
    """Erase documents. It cannot be undone."""
    from app.cli import documents

    run(documents.delete_documents(_settings(), project, dataset, names))


@cli.command()
def recall(
    question: Annotated[str, typer.Argument(help="Leave it out for the profile.")] = "",
    *,
    dataset: Dataset,
    project: Project = None,
    shared: Shared = None,
    where: Where = None,
    max_tokens: Annotated[int | None, typer.Option(help="A budget for the block.")] = None,
    rerank: Annotated[bool, typer.Option("--rerank", help="Use the cross-encoder.")] = False,
    profile: Annotated[bool, typer.Option(help="Open the block with the profile.")] = True,
    brief: Annotated[
        list[str] | None, typer.Option(help="A brief to add to the block. It may be repeated.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print the context block for a question."""
    from app.cli.recall import RecallOptions, print_recall

    options = RecallOptions(
        question=question,
        dataset=dataset,
        project=project,
        shared=shared or [],
        where=where,
        max_tokens=max_tokens,
        rerank=rerank,
        profile=profile,
        briefs=brief or [],
        as_json=as_json,
    )
    print_recall(_settings(), options)


@cli.command()
def answer(
    question: str,
    *,
    dataset: Dataset,
    project: Project = None,
    shared: Shared = None,
    where: Where = None,
    max_tokens: Annotated[
        int | None, typer.Option(help="The most memory that one call shows the model.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Have the language model answer a question from memory, with citations."""
    from app.cli import recalling
    from app.memory.answers.schemas import AnswerRequest
    from app.memory.documents.schemas import DocumentFilter

    request = AnswerRequest(
        question=question,
        dataset=dataset,
        max_tokens=max_tokens,
        shared_datasets=shared or [],
        where=DocumentFilter(where=where).where,
    )
    run(recalling.answer(_settings(), project, request, as_json=as_json))


@cli.command()
def export(
    dataset: Dataset,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", show_default="standard output")
    ] = None,
    project: Project = None,
) -> None:
    """Write everything in a dataset as JSON, which import takes back."""
    from app.cli import memory

    run(memory.export(_settings(), project, dataset, output))


@cli.command()
def reprocess(
    dataset: Annotated[str | None, typer.Option(show_default="all of the project's")] = None,
    project: Project = None,
    wait: Wait = True,
) -> None:
    """Extract facts again, as after adding a key. Manual edits and deletions survive."""
    from app.cli import memory

    run(memory.reprocess(_settings(), project, dataset, wait=wait))


@cli.command()
def create_key(
    name: Annotated[str, typer.Option()] = "Command line",
    project: Project = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="It can change nothing.")] = False,
    dataset: Annotated[str | None, typer.Option(help="The only dataset that it reaches.")] = None,
    shared_dataset: Annotated[
        list[str] | None,
        typer.Option(help="With --dataset, another that it may only read. It may be repeated."),
    ] = None,
    expires_at: Annotated[str | None, typer.Option(help="An ISO date, or date and time.")] = None,
    rate_limit: Annotated[int | None, typer.Option(help="Requests a minute.")] = None,
) -> None:
    """Print a new API key."""
    from app.cli import admin
    from app.tenancy.accounts.schemas import ApiKeyCreate

    limits = {"readOnly": read_only, "rateLimit": rate_limit, "expiresAt": expires_at}
    reach = {"dataset": dataset, "sharedDatasets": shared_dataset or []}
    body = ApiKeyCreate.model_validate({"name": name} | limits | reach)
    run(admin.create_key(_settings(), project, body))


@cli.command()
def reset_password(
    username: Annotated[str | None, typer.Argument(show_default="ADMIN_USERNAME, or admin")] = None,
) -> None:
    """Print a new random password for an operator, and end their logins."""
    from app.cli import admin

    run(admin.reset_password(_settings(), username))


@cli.command()
def migrate() -> None:
    """Bring the database schema up to date. Other commands do it unless MIGRATE_ON_START=false."""
    from app.cli import admin

    run(admin.migrate(_settings()))


@cli.command()
def doctor() -> None:
    """Check the settings, the database, the workers and the models. It exits with 1 on a fault."""
    from app.cli import admin
    from app.cli.agents.setup import print_hook_failures

    print_hook_failures()
    run(admin.doctor(_settings()))


@cli.command()
def download(folder: Annotated[Path, typer.Argument(help="Where to put them.")]) -> None:
    """Fetch Postgres and the local models, for MEMSHELF_BUNDLE_DIR on a machine with no network."""
    from app.operations.bundle import make_bundle

    run(make_bundle(_settings(), folder))
    print(f"Set MEMSHELF_BUNDLE_DIR={folder.resolve()}")


@cli.command()
def backup(file: Annotated[Path, typer.Argument(help="The zip file to write.")]) -> None:
    """Write the whole database to a file, as it is at one moment. The server may be running."""
    from app.cli import admin

    run(admin.back_up(_settings(), file))


@cli.command()
def restore(
    file: Annotated[Path, typer.Argument(help="From `memshelf backup`.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Destroy what the database holds now.")
    ] = False,
) -> None:
    """Load a backup into an empty database, embedded or at DATABASE_URL."""
    from app.cli import admin

    run(admin.restore(_settings(), file, replace=replace))


@cli.command()
def distribute() -> None:
    """Spread the tables over a Citus cluster, by dataset. Stop the servers first."""
    from app.cli import admin

    run(admin.distribute(_settings()))


def main() -> None:
    # Most of what a start allocates is modules, which stay. Looking for garbage there is wasted.
    gc.set_threshold(50_000)
    # So is taking them apart at the exit, which would be a third of a short command's time.
    atexit.register(gc.freeze)
    with errors_reported():
        cli()
