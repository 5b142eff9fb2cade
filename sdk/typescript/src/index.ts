import { asQuery, batches } from "./conversations.js";
import { READING_MS, blobOf } from "./files.js";
import { type Body, type Fields, type Given, type Query, type Reply, Transport, listing } from "./transport.js";

export * from "./errors.js";
export { type TurnContextOptions, withTurnContext } from "./prompts.js";
export type { components } from "./schema.js";
export type { Body, Fields, Listing, Options, Query, Reply } from "./transport.js";
export type { OnWarning } from "./warnings.js";

const W = "/v1/memory/working/threads/{threadId}";
const R = "/v1/memory/recall/datasets/{dataset}";
const S = "/v1/memory/semantic/datasets/{dataset}";
const E = "/v1/memory/episodic";
const N = "/v1/memory/notes/datasets/{dataset}";
const D = "/v1/memory/documents/datasets/{dataset}/documents";
const C = "/v1/memory/records/datasets/{dataset}/records";
const B = "/v1/memory/briefs/datasets/{dataset}/briefs";
// An answer may take four calls to a model, and a retry would pay for them again.
const ANSWERING_MS = 480_000;

/** `thread` is your own name for the chat. The other options are recall's, and `query` may be of any length. */
export interface ContextOptions extends Omit<Body<"recall">, "threadId"> {
  thread: string;
  /** The library whose form `messages` has. */
  format?: Body<"get_window">["format"];
  /** The most messages, and the most tokens, that `messages` has. */
  window?: number;
  windowTokens?: number;
}

/** Each method takes options, even if its operation has none yet, so a new field needs no change here. */
export class Memshelf extends Transport {
  health(options: Fields<"health"> = {}) {
    return this.send("get", "/health", [], options);
  }

  createThread(body: Body<"create_thread"> = {}) {
    return this.send("post", "/v1/threads", [], body);
  }

  getThread(threadId: string, options: Fields<"get_thread"> = {}) {
    return this.send("get", "/v1/threads/{threadId}", [threadId], options);
  }

  updateThread(threadId: string, body: Body<"update_thread">) {
    return this.send("patch", "/v1/threads/{threadId}", [threadId], body);
  }

  endThread(threadId: string, options: Fields<"end_thread"> = {}) {
    return this.send("post", "/v1/threads/{threadId}/end", [threadId], options);
  }

  deleteThread(threadId: string, options: Fields<"erase_thread"> = {}) {
    return this.send("delete", "/v1/threads/{threadId}", [threadId], options);
  }

  listThreads(query: Query<"list_threads"> = {}) {
    const page = (at: object) => this.send("get", "/v1/threads", [], { ...query, ...at });
    return listing(page, ({ threads }) => threads);
  }

  addMessage(threadId: string, message: Body<"add_message">) {
    return this.send("post", `${W}/messages`, [threadId], message);
  }

  /** Up to 1,000, all or none. */
  async addMessages(threadId: string, messages: Body<"add_message">[], options: Fields<"add_messages", "messages"> = {}) {
    return (await this.send("post", `${W}/messages/batch`, [threadId], { ...options, messages })).messages;
  }

  listMessages(threadId: string, query: Query<"list_messages"> = {}) {
    const page = (at: object) => this.send("get", `${W}/messages`, [threadId], { ...query, ...at });
    const side = query.order === "desc" ? "before" : "after";
    return listing(
      page,
      ({ messages }) => messages,
      ({ messages, hasMore }) => (hasMore ? { [side]: messages.at(-1)!.sequenceNumber } : null),
    );
  }

  deleteMessage(threadId: string, messageId: string, options: Fields<"erase_message"> = {}) {
    return this.send("delete", `${W}/messages/{messageId}`, [threadId, messageId], options);
  }

  prepare(threadId: string, body: Body<"prepare"> = {}) {
    return this.send("post", `${W}/prepare`, [threadId], body);
  }

  getWindow(body: Body<"get_window">) {
    return this.send("post", "/v1/memory/working/window", [], body);
  }

  /** What a turn needs before the model is called: the block, whole and in two parts, and the latest messages. */
  async context<Message = any>({ thread, format, window, windowTokens, query, ...options }: ContextOptions) {
    const { dataset } = options;
    const bounds = { messageLimit: window, maxTokens: windowTokens };
    // Claude's thinking followed another block than the one that is recalled now.
    const latest = await this.getWindow({ dataset, thread, format, ...bounds, thinking: false });
    const recalled = await this.recall({
      ...options,
      query: query && asQuery(query),
      include: options.include ?? ["profile"],
      threadId: latest.threadId,
      threadWindow: options.threadWindow ?? latest.shownCount,
    });
    const { context, stableContext, turnContext } = recalled;
    return { context, stableContext, turnContext, messages: latest.messages as Message[], system: latest.system, recalled };
  }

  /** Stores what is new of a conversation of any length, in any library's form. */
  async record({ messages, ...options }: Omit<Body<"record">, "messages"> & { messages: readonly object[] }) {
    const all: Reply<"record"> = { threadId: "", stored: [], known: 0, erased: 0, skipped: 0 };
    for (const batch of batches(messages, options.history ?? true)) {
      const reply = await this.send("post", "/v1/memory/working/record", [], { ...options, messages: batch });
      all.threadId = reply.threadId;
      all.stored.push(...reply.stored);
      all.erased += reply.erased;
      all.skipped += reply.skipped;
    }
    return { ...all, known: Math.max(0, messages.length - all.stored.length - all.erased - all.skipped) };
  }

  compact(threadId: string, options: Fields<"compact"> = {}) {
    return this.send("post", `${W}/compact`, [threadId], options);
  }

  getStats(threadId: string, options: Fields<"get_stats"> = {}) {
    return this.send("get", `${W}/stats`, [threadId], options);
  }

  recall(body: Body<"recall">) {
    return this.warned(this.send("post", "/v1/memory/recall", [], body));
  }

  /**
   * `messageLimit` is prepare's; the other options are recall's. A recall of the thread's dataset continues the
   * thread and does not repeat the prepared messages, unless `threadId` or `threadWindow` says otherwise.
   */
  async prepareAndRecall(threadId: string, { messageLimit, ...options }: Partial<Body<"recall">> = {}) {
    const prepared = await this.prepare(threadId, { messageLimit });
    const body = { ...options, dataset: options.dataset ?? prepared.dataset };
    if (body.dataset === prepared.dataset && (body.threadId === undefined || body.threadId === threadId)) {
      body.threadId = threadId;
      // A compacted thread's first message is its summary.
      body.threadWindow ??= Math.min(prepared.messages.length - Number(prepared.compacted), 100);
    }
    return { prepared, recalled: await this.recall(body) };
  }

  /** The server's language model answers from memory, with citations. */
  answer(body: Body<"answer">) {
    return this.warned(this.send("post", "/v1/memory/answer", [], body, undefined, { extraMs: ANSWERING_MS }));
  }

  putBrief(dataset: string, name: string, body: Body<"put_brief">) {
    return this.warned(this.send("put", `${B}/{name}`, [dataset, name], body));
  }

  getBrief(dataset: string, name: string, options: Fields<"get_brief"> = {}) {
    return this.send("get", `${B}/{name}`, [dataset, name], options);
  }

  listBriefs(dataset: string, options: Fields<"list_briefs"> = {}) {
    return this.send("get", `${B}`, [dataset], options);
  }

  deleteBrief(dataset: string, name: string, options: Fields<"delete_brief"> = {}) {
    return this.send("delete", `${B}/{name}`, [dataset, name], options);
  }

  recentRecalls(dataset: string, query: Query<"list_recent_recalls"> = {}) {
    return this.send("get", `${R}/recent`, [dataset], query);
  }

  /** With `entity`, the current facts about that entity. */
  listFacts(
    dataset: string,
    { entity, ...query }: Query<"list_facts"> & Given<"list_entity_facts"> & { entity?: string } = {},
  ) {
    const page = async (at: object): Promise<Reply<"list_facts">> => {
      if (!entity) return this.send("get", `${S}/facts`, [dataset], { ...query, ...at });
      const { facts } = await this.send("get", `${S}/entities/{name}/facts`, [dataset, entity], query);
      return { facts, total: facts.length, nextCursor: null };
    };
    return listing(page, ({ facts }) => facts);
  }

  addFact(dataset: string, body: Body<"create_fact">) {
    return this.send("post", `${S}/facts`, [dataset], body);
  }

  correctFact(dataset: string, factId: string, body: Body<"correct_fact">) {
    return this.send("patch", `${S}/facts/{factId}`, [dataset, factId], body);
  }

  deleteFact(dataset: string, factId: string, options: Fields<"delete_fact"> = {}) {
    return this.send("delete", `${S}/facts/{factId}`, [dataset, factId], options);
  }

  getFactHistory(dataset: string, factId: string, options: Fields<"get_fact_history"> = {}) {
    return this.send("get", `${S}/facts/{factId}/history`, [dataset, factId], options);
  }

  listEntities(dataset: string, options: Fields<"list_entities"> = {}) {
    return this.send("get", `${S}/entities`, [dataset], options);
  }

  listEpisodes(dataset: string, query: Query<"list_episodes"> = {}) {
    const page = (at: object) => this.send("get", `${E}/datasets/{dataset}/episodes`, [dataset], { ...query, ...at });
    return listing(page, ({ episodes }) => episodes);
  }

  searchEpisodes(dataset: string, query: Query<"search_episodes">) {
    return this.send("get", `${E}/datasets/{dataset}/episodes/search`, [dataset], query);
  }

  getEpisode(episodeId: string, options: Fields<"get_episode"> = {}) {
    return this.send("get", `${E}/episodes/{episodeId}`, [episodeId], options);
  }

  deleteEpisode(episodeId: string, options: Fields<"delete_episode"> = {}) {
    return this.send("delete", `${E}/episodes/{episodeId}`, [episodeId], options);
  }

  retryEpisode(episodeId: string, options: Fields<"retry_episode"> = {}) {
    return this.send("post", `${E}/episodes/{episodeId}/retry`, [episodeId], options);
  }

  saveNote(dataset: string, body: Body<"save_note">) {
    return this.send("post", `${N}/notes`, [dataset], body);
  }

  listNotes(dataset: string, query: Query<"list_notes"> = {}) {
    const page = (at: object) => this.send("get", `${N}/notes`, [dataset], { ...query, ...at });
    return listing(page, ({ notes }) => notes);
  }

  getNote(dataset: string, noteId: string, options: Fields<"get_note"> = {}) {
    return this.send("get", `${N}/notes/{noteId}`, [dataset, noteId], options);
  }

  updateNote(dataset: string, noteId: string, body: Body<"update_note">) {
    return this.send("patch", `${N}/notes/{noteId}`, [dataset, noteId], body);
  }

  deleteNote(dataset: string, noteId: string, options: Fields<"delete_note"> = {}) {
    return this.send("delete", `${N}/notes/{noteId}`, [dataset, noteId], options);
  }

  promoteNote(dataset: string, noteId: string, body: Body<"promote_note">) {
    return this.send("post", `${N}/notes/{noteId}/promote`, [dataset, noteId], body);
  }

  verifyNote(dataset: string, noteId: string, options: Fields<"verify_note"> = {}) {
    return this.send("post", `${N}/notes/{noteId}/verify`, [dataset, noteId], options);
  }

  searchNotes(dataset: string, body: Body<"search_notes">) {
    return this.send("post", `${N}/search`, [dataset], body);
  }

  getPrelude(dataset: string, query: Query<"get_prelude"> = {}) {
    return this.send("get", `${N}/prelude`, [dataset], query);
  }

  pruneNotes(dataset: string, body: Body<"prune_notes"> = {}) {
    return this.send("post", `${N}/prune`, [dataset], body);
  }

  narrateTurn(dataset: string, body: Body<"narrate_turn">) {
    return this.send("post", `${N}/narratives`, [dataset], body);
  }

  takeSnapshot(dataset: string, options: Fields<"take_snapshot"> = {}) {
    return this.send("post", `${N}/snapshots`, [dataset], options);
  }

  getNotesHealth(dataset: string, options: Fields<"get_notes_health"> = {}) {
    return this.send("get", `${N}/health`, [dataset], options);
  }

  /** It replaces any document of that name. In Node.js, `fs.openAsBlob` makes a Blob of a path. */
  async putDocument(
    dataset: string,
    name: string,
    file: Blob | Uint8Array | ArrayBuffer,
    { contentType, ...query }: Query<"put_document"> & { contentType?: string } = {},
  ) {
    const blob = blobOf(file);
    const how = { contentType: contentType || blob.type || "application/octet-stream", extraMs: READING_MS };
    return this.warned(this.send("put", `${D}/{name}`, [dataset, name], query, blob, how));
  }

  listDocuments(dataset: string, query: Query<"list_documents"> = {}) {
    const page = (at: object) => this.send("get", `${D}`, [dataset], { ...query, ...at });
    return listing(page, ({ documents }) => documents);
  }

  /** Await it for the document and its first passages, or use `for await` to go through every passage. */
  getDocument(dataset: string, name: string, query: Query<"get_document"> = {}) {
    const page = (at: object) => this.send("get", `${D}/{name}`, [dataset, name], { ...query, ...at });
    return listing(page, ({ passages }) => passages);
  }

  deleteDocument(dataset: string, name: string, options: Fields<"erase_document"> = {}) {
    return this.send("delete", `${D}/{name}`, [dataset, name], options);
  }

  /** `data` is the record's whole state. Putting the same state again adds nothing. */
  putRecord(dataset: string, type: string, id: string, body: Body<"put_record">) {
    return this.send("put", `${C}/{type}/{id}`, [dataset, type, id], body);
  }

  /** Up to 1,000, all or none. */
  putRecords(dataset: string, records: Body<"put_records">["records"], options: Fields<"put_records", "records"> = {}) {
    return this.send("post", `${C}/batch`, [dataset], { ...options, records });
  }

  getRecord(dataset: string, type: string, id: string, query: Query<"get_record"> = {}) {
    return this.send("get", `${C}/{type}/{id}`, [dataset, type, id], query);
  }

  listRecords(dataset: string, query: Query<"list_records"> = {}) {
    const page = (at: object) => this.send("get", `${C}`, [dataset], { ...query, ...at });
    return listing(page, ({ records }) => records);
  }

  /** A record's history, the latest first. */
  listRecordVersions(dataset: string, type: string, id: string, query: Query<"get_record_history"> = {}) {
    const page = (at: object) => this.send("get", `${C}/{type}/{id}/history`, [dataset, type, id], { ...query, ...at });
    return listing(page, ({ versions }) => versions);
  }

  deleteRecord(dataset: string, type: string, id: string, options: Fields<"erase_record"> = {}) {
    return this.send("delete", `${C}/{type}/{id}`, [dataset, type, id], options);
  }

  flush(dataset: string, body: Body<"flush_dataset"> = {}) {
    return this.send("post", `${R}/flush`, [dataset], body);
  }

  reprocess(dataset: string, options: Fields<"reprocess_dataset"> = {}) {
    return this.send("post", `${R}/reprocess`, [dataset], options);
  }

  exportDataset(dataset: string, options: Fields<"export"> = {}) {
    return this.send("get", `${R}/export`, [dataset], options);
  }

  /** `data` is an export, or any file that the server can import. */
  importDataset(dataset: string, data: Blob | object, query: Query<"import_dataset"> = {}) {
    return this.send("post", `${R}/import`, [dataset], query, data instanceof Blob ? data : JSON.stringify(data));
  }

  forgetDataset(dataset: string, options: Fields<"erase_dataset"> = {}) {
    return this.send("delete", `${R}`, [dataset], options);
  }

  listJobs(query: Query<"list_jobs"> = {}) {
    const page = (at: object) => this.send("get", "/v1/jobs", [], { ...query, ...at });
    return listing(page, ({ jobs }) => jobs);
  }

  retryJob(jobId: string, options: Fields<"retry_job"> = {}) {
    return this.send("post", "/v1/jobs/{jobId}/retry", [jobId], options);
  }

  retryFailedJobs(options: Fields<"retry_failed_jobs"> = {}) {
    return this.send("post", "/v1/jobs/retry", [], options);
  }

  getEmbeddingStatus(options: Fields<"get_embedding_status"> = {}) {
    return this.send("get", "/v1/embeddings", [], options);
  }

  refreshEmbeddings(options: Fields<"refresh_embeddings"> = {}) {
    return this.send("post", "/v1/embeddings/refresh", [], options);
  }
}

export { Memshelf as MemorySoda };
