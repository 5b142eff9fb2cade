"""Every operation, once. Keyword options are the API's fields in snake_case.

Each method takes options, even if its operation has none yet, so a new field needs no change here.
"""

from collections.abc import Iterable, Mapping
from functools import partial
from json import dumps
from typing import Any, TypedDict, Unpack

from memshelf_client import options as o
from memshelf_client import types as t
from memshelf_client.conversations import as_query, batches
from memshelf_client.files import READING_SECONDS, File, bytes_of
from memshelf_client.transport import (
    Async,
    Pages,
    Steps,
    Sync,
    Upload,
    listing,
    operation,
    send,
    warned,
)

_W = "/v1/memory/working/threads/{threadId}"
_R = "/v1/memory/recall/datasets/{dataset}"
_S = "/v1/memory/semantic/datasets/{dataset}"
_E = "/v1/memory/episodic"
_N = "/v1/memory/notes/datasets/{dataset}"
_D = "/v1/memory/documents/datasets/{dataset}/documents"
_C = "/v1/memory/records/datasets/{dataset}/records"
_B = "/v1/memory/briefs/datasets/{dataset}/briefs"
# An answer may take four calls to a model, and a retry would pay for them again.
_ANSWERING_SECONDS = 480


class PreparedAndRecalled(TypedDict):
    prepared: t.Prepared
    recalled: t.Recall


class Context(TypedDict):
    # The whole block, and its parts: for the system prompt, and for `with_turn_context`.
    context: str
    stableContext: str
    turnContext: str
    # The thread's latest messages, and those that the library takes as a system prompt.
    messages: list[Any]
    system: str | None
    recalled: t.Recall


def _recall(**fields: Any) -> Steps[t.Recall]:
    return warned(send("POST /v1/memory/recall", **fields))


class _Operations:
    @operation
    def health(self, /, **options: Unpack[o.HealthOptions]) -> Steps[t.Health]:
        return send("GET /health", **options)

    @operation
    def create_thread(
        self, /, dataset: str | None = None, **options: Unpack[o.CreateThreadOptions]
    ) -> Steps[t.ThreadCreated]:
        return send("POST /v1/threads", dataset=dataset, **options)

    @operation
    def get_thread(
        self, /, thread_id: str, **options: Unpack[o.GetThreadOptions]
    ) -> Steps[t.ThreadRead]:
        return send("GET /v1/threads/{threadId}", thread_id, **options)

    @operation
    def update_thread(
        self, /, thread_id: str, metadata: dict[str, Any], **options: Unpack[o.UpdateThreadOptions]
    ) -> Steps[t.ThreadRead]:
        return send("PATCH /v1/threads/{threadId}", thread_id, metadata=metadata, **options)

    @operation
    def end_thread(
        self, /, thread_id: str, **options: Unpack[o.EndThreadOptions]
    ) -> Steps[t.ThreadEnded]:
        return send("POST /v1/threads/{threadId}/end", thread_id, **options)

    @operation
    def delete_thread(
        self, /, thread_id: str, **options: Unpack[o.EraseThreadOptions]
    ) -> Steps[t.ThreadErased]:
        return send("DELETE /v1/threads/{threadId}", thread_id, **options)

    @listing
    def list_threads(self, /, **filters: Unpack[o.ListThreadsOptions]) -> Pages[t.ThreadRead]:
        return Pages(partial(send, "GET /v1/threads", **filters), "threads")

    @operation
    def add_message(
        self,
        /,
        thread_id: str,
        role: o.AddMessageRole | str,
        content: Any,
        **fields: Unpack[o.AddMessageOptions],
    ) -> Steps[t.Appended]:
        return send(f"POST {_W}/messages", thread_id, role=role, content=content, **fields)

    @operation
    def add_messages(
        self,
        /,
        thread_id: str,
        messages: Iterable[t.MessageCreate | Mapping[str, Any] | object],
        **options: Unpack[o.AddMessagesOptions],
    ) -> Steps[t.BatchAppended]:
        """Up to 1,000, all or none. A library's messages can be passed as they are."""
        return send(
            f"POST {_W}/messages/batch",
            thread_id,
            messages=list(messages),
            **options,
        )

    @listing
    def list_messages(
        self, /, thread_id: str, **filters: Unpack[o.ListMessagesOptions]
    ) -> Pages[t.MessageRead]:
        """Oldest first, unless `order` is "desc"."""
        filters.setdefault("limit", 100)
        side = "before" if filters.get("order") == "desc" else "after"
        return Pages(
            partial(send, f"GET {_W}/messages", thread_id, **filters),
            "messages",
            lambda page: (
                {side: page["messages"][-1]["sequenceNumber"]} if page["hasMore"] else None
            ),
        )

    @operation
    def delete_message(
        self, /, thread_id: str, message_id: str, **options: Unpack[o.EraseMessageOptions]
    ) -> Steps[t.MessageErased]:
        return send(f"DELETE {_W}/messages/{{messageId}}", thread_id, message_id, **options)

    @operation
    def prepare(self, /, thread_id: str, **options: Unpack[o.PrepareOptions]) -> Steps[t.Prepared]:
        return send(f"POST {_W}/prepare", thread_id, **options)

    @operation
    def get_window(
        self,
        /,
        dataset: str,
        thread: str,
        *,
        format: o.GetWindowFormat = "openai",
        **options: Unpack[o.GetWindowOptions],
    ) -> Steps[t.Window]:
        return send(
            "POST /v1/memory/working/window",
            dataset=dataset,
            thread=thread,
            format=format,
            **options,
        )

    @operation
    def context(
        self,
        /,
        dataset: str,
        thread: str,
        query: str | None = None,
        *,
        format: o.GetWindowFormat = "openai",
        window: int = 20,
        window_tokens: int | None = None,
        **options: Unpack[o.RecallOptions],
    ) -> Steps[Context]:
        """What a turn needs before the model is called. `thread` is your own name for the chat.

        `window` and `window_tokens` bound `messages`, and the options are recall's. The query may
        be of any length.
        """
        latest = yield from send(
            "POST /v1/memory/working/window",
            dataset=dataset,
            thread=thread,
            format=format,
            message_limit=window,
            max_tokens=window_tokens,
            thinking=False,  # it followed another block than the one that is recalled now
        )
        fields: dict[str, Any] = {"include": ["profile"], "thread_window": latest["shownCount"]}
        fields.update(options)
        recalled = yield from _recall(
            dataset=dataset,
            query=query and as_query(query),
            thread_id=latest["threadId"],
            **fields,
        )
        return {
            "context": recalled["context"],
            "stableContext": recalled["stableContext"],
            "turnContext": recalled["turnContext"],
            "messages": latest["messages"],
            "system": latest["system"],
            "recalled": recalled,
        }

    @operation
    def record(
        self,
        /,
        dataset: str,
        thread: str,
        messages: Iterable[object],
        **options: Unpack[o.RecordOptions],
    ) -> Steps[t.Recorded]:
        """Stores what is new of a conversation of any length, in any library's form."""
        given, replies = list(messages), []
        fields: dict[str, Any] = {"dataset": dataset, "thread": thread, **options}
        for batch in batches(given, overlap=options.get("history", True)):
            reply = yield from send("POST /v1/memory/working/record", messages=batch, **fields)
            replies.append(reply)
        stored = [message for each in replies for message in each["stored"]]
        erased, skipped = (sum(each[name] for each in replies) for name in ("erased", "skipped"))
        return {
            "threadId": replies[-1]["threadId"],
            "stored": stored,
            "known": max(0, len(given) - len(stored) - erased - skipped),
            "erased": erased,
            "skipped": skipped,
        }

    @operation
    def compact(
        self, /, thread_id: str, **options: Unpack[o.CompactOptions]
    ) -> Steps[t.Compacted | t.NotCompacted]:
        return send(f"POST {_W}/compact", thread_id, **options)

    @operation
    def get_stats(self, /, thread_id: str, **options: Unpack[o.GetStatsOptions]) -> Steps[t.Stats]:
        return send(f"GET {_W}/stats", thread_id, **options)

    @operation
    def recall(
        self,
        /,
        dataset: str,
        query: str | None = None,
        *,
        # Named here, since `prepare_and_recall` shares the options and has a `thread_id` already.
        thread_id: str | None = None,
        **options: Unpack[o.RecallOptions],
    ) -> Steps[t.Recall]:
        """`thread_id` is the thread that the query continues."""
        thread: dict[str, Any] = {} if thread_id is None else {"thread_id": thread_id}
        return _recall(dataset=dataset, query=query, **thread, **options)

    @operation
    def prepare_and_recall(
        self,
        /,
        thread_id: str,
        query: str | None = None,
        *,
        dataset: str | None = None,
        **options: Unpack[o.RecallOptions],
    ) -> Steps[PreparedAndRecalled]:
        """The options are recall's. Its dataset is the thread's unless one is given.

        A recall of the thread's dataset continues the thread, and does not repeat the prepared
        messages unless `thread_window` says otherwise.
        """
        prepared = yield from send(f"POST {_W}/prepare", thread_id)
        dataset = prepared["dataset"] if dataset is None else dataset
        fields: dict[str, Any] = dict(options)
        if dataset == prepared["dataset"]:
            # A compacted thread's first message is its summary.
            window = min(len(prepared["messages"]) - prepared["compacted"], 100)
            fields = {"thread_id": thread_id, "thread_window": window} | fields
        recalled = yield from _recall(dataset=dataset, query=query, **fields)
        return {"prepared": prepared, "recalled": recalled}

    @operation
    def answer(
        self, /, dataset: str, question: str, **options: Unpack[o.AnswerOptions]
    ) -> Steps[t.Answer]:
        """The server's language model answers from memory, with citations."""
        fields: dict[str, Any] = {"dataset": dataset, "question": question, **options}
        return warned(send("POST /v1/memory/answer", extra_seconds=_ANSWERING_SECONDS, **fields))

    @operation
    def put_brief(
        self, /, dataset: str, name: str, question: str, **options: Unpack[o.PutBriefOptions]
    ) -> Steps[t.BriefSaved]:
        return warned(send(f"PUT {_B}/{{name}}", dataset, name, question=question, **options))

    @operation
    def get_brief(
        self, /, dataset: str, name: str, **options: Unpack[o.GetBriefOptions]
    ) -> Steps[t.BriefReply]:
        return send(f"GET {_B}/{{name}}", dataset, name, **options)

    @operation
    def list_briefs(
        self, /, dataset: str, **options: Unpack[o.ListBriefsOptions]
    ) -> Steps[t.BriefList]:
        return send(f"GET {_B}", dataset, **options)

    @operation
    def delete_brief(
        self, /, dataset: str, name: str, **options: Unpack[o.DeleteBriefOptions]
    ) -> Steps[t.BriefDeleted]:
        return send(f"DELETE {_B}/{{name}}", dataset, name, **options)

    @operation
    def recent_recalls(
        self, /, dataset: str, **filters: Unpack[o.ListRecentRecallsOptions]
    ) -> Steps[t.RecentRecalls]:
        return send(f"GET {_R}/recent", dataset, **filters)

    @listing
    def list_facts(
        self, /, dataset: str, **filters: Unpack[o.ListFactsOptions]
    ) -> Pages[t.FactRead]:
        return Pages(partial(send, f"GET {_S}/facts", dataset, **filters), "facts")

    @operation
    def add_fact(
        self,
        /,
        dataset: str,
        subject: str,
        predicate: str,
        object: str,
        **fields: Unpack[o.CreateFactOptions],
    ) -> Steps[t.FactReply]:
        return send(
            f"POST {_S}/facts",
            dataset,
            subject=subject,
            predicate=predicate,
            object=object,
            **fields,
        )

    @operation
    def correct_fact(
        self, /, dataset: str, fact_id: str, **fields: Unpack[o.CorrectFactOptions]
    ) -> Steps[t.FactReply]:
        return send(f"PATCH {_S}/facts/{{factId}}", dataset, fact_id, **fields)

    @operation
    def delete_fact(
        self, /, dataset: str, fact_id: str, **options: Unpack[o.DeleteFactOptions]
    ) -> Steps[t.FactDeleted]:
        return send(f"DELETE {_S}/facts/{{factId}}", dataset, fact_id, **options)

    @operation
    def get_fact_history(
        self, /, dataset: str, fact_id: str, **options: Unpack[o.GetFactHistoryOptions]
    ) -> Steps[t.FactHistory]:
        return send(f"GET {_S}/facts/{{factId}}/history", dataset, fact_id, **options)

    @operation
    def list_entities(
        self, /, dataset: str, **options: Unpack[o.ListEntitiesOptions]
    ) -> Steps[t.EntityList]:
        return send(f"GET {_S}/entities", dataset, **options)

    @operation
    def get_entity_facts(
        self, /, dataset: str, name: str, **options: Unpack[o.ListEntityFactsOptions]
    ) -> Steps[t.FactList]:
        return send(f"GET {_S}/entities/{{name}}/facts", dataset, name, **options)

    @listing
    def list_episodes(
        self, /, dataset: str, **filters: Unpack[o.ListEpisodesOptions]
    ) -> Pages[t.EpisodeRead]:
        return Pages(
            partial(send, f"GET {_E}/datasets/{{dataset}}/episodes", dataset, **filters), "episodes"
        )

    @operation
    def search_episodes(
        self, /, dataset: str, q: str, **options: Unpack[o.SearchEpisodesOptions]
    ) -> Steps[t.EpisodeMatches]:
        return send(f"GET {_E}/datasets/{{dataset}}/episodes/search", dataset, q=q, **options)

    @operation
    def get_episode(
        self, /, episode_id: str, **options: Unpack[o.GetEpisodeOptions]
    ) -> Steps[t.EpisodeReply]:
        return send(f"GET {_E}/episodes/{{episodeId}}", episode_id, **options)

    @operation
    def delete_episode(
        self, /, episode_id: str, **options: Unpack[o.DeleteEpisodeOptions]
    ) -> Steps[t.EpisodeDeleted]:
        return send(f"DELETE {_E}/episodes/{{episodeId}}", episode_id, **options)

    @operation
    def retry_episode(
        self, /, episode_id: str, **options: Unpack[o.RetryEpisodeOptions]
    ) -> Steps[t.EpisodeRetried]:
        return send(f"POST {_E}/episodes/{{episodeId}}/retry", episode_id, **options)

    @operation
    def save_note(
        self, /, dataset: str, content: str, **fields: Unpack[o.SaveNoteOptions]
    ) -> Steps[t.NoteSaved]:
        return send(f"POST {_N}/notes", dataset, content=content, **fields)

    @listing
    def list_notes(
        self, /, dataset: str, **filters: Unpack[o.ListNotesOptions]
    ) -> Pages[t.NoteRead]:
        return Pages(partial(send, f"GET {_N}/notes", dataset, **filters), "notes")

    @operation
    def get_note(
        self, /, dataset: str, note_id: str, **options: Unpack[o.GetNoteOptions]
    ) -> Steps[t.NoteReply]:
        return send(f"GET {_N}/notes/{{noteId}}", dataset, note_id, **options)

    @operation
    def update_note(
        self, /, dataset: str, note_id: str, **fields: Unpack[o.UpdateNoteOptions]
    ) -> Steps[t.NoteReply]:
        return send(f"PATCH {_N}/notes/{{noteId}}", dataset, note_id, **fields)

    @operation
    def delete_note(
        self, /, dataset: str, note_id: str, **options: Unpack[o.DeleteNoteOptions]
    ) -> Steps[t.NoteDeleted]:
        return send(f"DELETE {_N}/notes/{{noteId}}", dataset, note_id, **options)

    @operation
    def promote_note(
        self,
        /,
        dataset: str,
        note_id: str,
        scope: o.PromoteNoteScope | str,
        scope_id: str | None = None,
        **options: Unpack[o.PromoteNoteOptions],
    ) -> Steps[t.NoteReply]:
        return send(
            f"POST {_N}/notes/{{noteId}}/promote",
            dataset,
            note_id,
            scope=scope,
            scope_id=scope_id,
            **options,
        )

    @operation
    def verify_note(
        self, /, dataset: str, note_id: str, **options: Unpack[o.VerifyNoteOptions]
    ) -> Steps[t.NoteReply]:
        return send(f"POST {_N}/notes/{{noteId}}/verify", dataset, note_id, **options)

    @operation
    def search_notes(
        self, /, dataset: str, query: str, **options: Unpack[o.SearchNotesOptions]
    ) -> Steps[t.NoteMatches]:
        return send(f"POST {_N}/search", dataset, query=query, **options)

    @operation
    def get_prelude(
        self, /, dataset: str, **options: Unpack[o.GetPreludeOptions]
    ) -> Steps[t.Prelude]:
        return send(f"GET {_N}/prelude", dataset, **options)

    @operation
    def prune_notes(
        self, /, dataset: str, **options: Unpack[o.PruneNotesOptions]
    ) -> Steps[t.Pruned]:
        return send(f"POST {_N}/prune", dataset, **options)

    @operation
    def narrate_turn(
        self, /, dataset: str, turn_id: str, **scope: Unpack[o.NarrateTurnOptions]
    ) -> Steps[t.Queued]:
        return send(f"POST {_N}/narratives", dataset, turn_id=turn_id, **scope)

    @operation
    def take_snapshot(
        self, /, dataset: str, **options: Unpack[o.TakeSnapshotOptions]
    ) -> Steps[t.Snapshot]:
        return send(f"POST {_N}/snapshots", dataset, **options)

    @operation
    def get_notes_health(
        self, /, dataset: str, **options: Unpack[o.GetNotesHealthOptions]
    ) -> Steps[t.NotesHealth]:
        return send(f"GET {_N}/health", dataset, **options)

    @operation
    def put_document(
        self,
        /,
        dataset: str,
        name: str,
        file: File,
        *,
        content_type: str = "application/octet-stream",
        **options: Unpack[o.PutDocumentOptions],
    ) -> Steps[t.DocumentSaved]:
        """`file` is a Path, an open file or bytes. It replaces any document of that name."""
        upload = Upload((yield partial(bytes_of, file)), content_type, READING_SECONDS)
        saved: t.DocumentSaved = yield from warned(
            send(f"PUT {_D}/{{name}}", dataset, name, upload=upload, **options)
        )
        return saved

    @listing
    def list_documents(
        self, /, dataset: str, **filters: Unpack[o.ListDocumentsOptions]
    ) -> Pages[t.DocumentRead]:
        return Pages(partial(send, f"GET {_D}", dataset, **filters), "documents")

    @operation
    def get_document(
        self, /, dataset: str, name: str, **options: Unpack[o.GetDocumentOptions]
    ) -> Steps[t.DocumentContents]:
        """With one page of its passages. `list_passages` goes through them all."""
        return send(f"GET {_D}/{{name}}", dataset, name, **options)

    @listing
    def list_passages(
        self, /, dataset: str, name: str, **options: Unpack[o.GetDocumentOptions]
    ) -> Pages[t.PassageRead]:
        return Pages(partial(send, f"GET {_D}/{{name}}", dataset, name, **options), "passages")

    @operation
    def delete_document(
        self, /, dataset: str, name: str, **options: Unpack[o.EraseDocumentOptions]
    ) -> Steps[t.DocumentErased]:
        return send(f"DELETE {_D}/{{name}}", dataset, name, **options)

    @operation
    def put_record(
        self,
        /,
        dataset: str,
        type: str,
        id: str,
        data: Mapping[str, Any],
        **options: Unpack[o.PutRecordOptions],
    ) -> Steps[t.RecordSaved]:
        """`data` is the record's whole state. Putting the same state again adds nothing."""
        return send(f"PUT {_C}/{{type}}/{{id}}", dataset, type, id, data=data, **options)

    @operation
    def put_records(
        self,
        /,
        dataset: str,
        records: Iterable[t.NamedRecordPut | Mapping[str, Any]],
        **options: Unpack[o.PutRecordsOptions],
    ) -> Steps[t.RecordsSaved]:
        """Up to 1,000, all or none. Each has the API's own field names, such as `validAt`."""
        return send(f"POST {_C}/batch", dataset, records=list(records), **options)

    @operation
    def get_record(
        self, /, dataset: str, type: str, id: str, **options: Unpack[o.GetRecordOptions]
    ) -> Steps[t.RecordReply]:
        return send(f"GET {_C}/{{type}}/{{id}}", dataset, type, id, **options)

    @listing
    def list_records(
        self, /, dataset: str, **filters: Unpack[o.ListRecordsOptions]
    ) -> Pages[t.RecordRead]:
        return Pages(partial(send, f"GET {_C}", dataset, **filters), "records")

    @listing
    def list_record_versions(
        self, /, dataset: str, type: str, id: str, **options: Unpack[o.GetRecordHistoryOptions]
    ) -> Pages[t.RecordRead]:
        """A record's history, the latest first."""
        route = f"GET {_C}/{{type}}/{{id}}/history"
        return Pages(partial(send, route, dataset, type, id, **options), "versions")

    @operation
    def delete_record(
        self, /, dataset: str, type: str, id: str, **options: Unpack[o.EraseRecordOptions]
    ) -> Steps[t.RecordErased]:
        return send(f"DELETE {_C}/{{type}}/{{id}}", dataset, type, id, **options)

    @operation
    def flush(
        self, /, dataset: str, timeout_ms: int = 30_000, **options: Unpack[o.FlushDatasetOptions]
    ) -> Steps[t.Backlog]:
        return send(f"POST {_R}/flush", dataset, timeout_ms=timeout_ms, **options)

    @operation
    def reprocess(
        self, /, dataset: str, **options: Unpack[o.ReprocessDatasetOptions]
    ) -> Steps[t.Reprocessing]:
        return send(f"POST {_R}/reprocess", dataset, **options)

    @operation
    def export_dataset(
        self, /, dataset: str, **options: Unpack[o.ExportOptions]
    ) -> Steps[t.Export]:
        return send(f"GET {_R}/export", dataset, **options)

    @operation
    def import_dataset(
        self,
        /,
        dataset: str,
        data: bytes | Mapping[str, Any],
        **options: Unpack[o.ImportDatasetOptions],
    ) -> Steps[t.ImportReport]:
        """`data` is an export, or the bytes of any file that the server can import."""
        content = data if isinstance(data, bytes) else dumps(data).encode()
        upload = Upload(content, "application/json")
        return send(f"POST {_R}/import", dataset, upload=upload, **options)

    @operation
    def forget_dataset(
        self, /, dataset: str, **options: Unpack[o.EraseDatasetOptions]
    ) -> Steps[t.DatasetErased]:
        return send(f"DELETE {_R}", dataset, **options)

    @listing
    def list_jobs(self, /, **filters: Unpack[o.ListJobsOptions]) -> Pages[t.JobRead]:
        return Pages(partial(send, "GET /v1/jobs", **filters), "jobs")

    @operation
    def retry_job(self, /, job_id: str, **options: Unpack[o.RetryJobOptions]) -> Steps[t.JobRead]:
        return send("POST /v1/jobs/{jobId}/retry", job_id, **options)

    @operation
    def retry_failed_jobs(self, /, **options: Unpack[o.RetryFailedJobsOptions]) -> Steps[t.Retried]:
        return send("POST /v1/jobs/retry", **options)

    @operation
    def get_embedding_status(
        self, /, **options: Unpack[o.GetEmbeddingStatusOptions]
    ) -> Steps[t.EmbeddingStatus]:
        return send("GET /v1/embeddings", **options)

    @operation
    def refresh_embeddings(
        self, /, **options: Unpack[o.RefreshEmbeddingsOptions]
    ) -> Steps[t.EmbeddingStatus]:
        return send("POST /v1/embeddings/refresh", **options)


class Memshelf(_Operations, Sync):
    pass


class AsyncMemshelf(_Operations, Async):
    pass
