import { Link } from "react-router";
import { answer, api, useRead } from "../api/client";
import { useDataset } from "../shell/context";
import { Ask } from "../ui/dialogs";
import { ChoiceFilter, TextFilter } from "../ui/filters";
import { count, plural, timeOf } from "../ui/format";
import { Area, type Entered, Field } from "../ui/forms";
import { useCursorPages } from "../ui/paging";
import { useParams } from "../ui/params";
import { Badge, Empty, Loaded } from "../ui/states";
import { Erase } from "./Erase";
import { NOTES, type Note, PinNote, SCOPES, ScopeFields, scopeOf } from "./notes";
import { Prune } from "./Prune";

const PREVIEW =
  "/dashboard/projects/{projectId}/browse/datasets/{dataset}/notes/{noteId}/erasure-preview";

export function NotesTab() {
  const noteId = useParams().get("note");
  return noteId ? <OneNote noteId={noteId} /> : <NoteList />;
}

function OneNote({ noteId }: { noteId: string }) {
  const { dataset, key, memory } = useDataset();
  const read = () =>
    memory.GET(`${NOTES}/notes/{noteId}`, { params: { path: { dataset, noteId } } });
  return (
    <>
      <Link to={useParams().link({ note: null })}>All notes</Link>
      <Loaded query={useRead([...key, "note", noteId], read)}>
        {({ note }) => <NoteView note={note} />}
      </Loaded>
    </>
  );
}

function NoteList() {
  const { dataset, key, memory, mayWrite } = useDataset();
  const { get } = useParams();
  const { page, pager } = useCursorPages("notes", 20);
  const path = { dataset };
  const query = { ...page, scope: get("scope") as Note["scope"], scopeId: get("scopeId") };
  const read = () => memory.GET(`${NOTES}/notes`, { params: { path, query } });
  const notes = useRead([...key, "notes", query], read, { keep: true });
  const health = useRead([...key, "scopes"], () =>
    memory.GET(`${NOTES}/health`, { params: { path } }),
  );
  const counted = Object.entries(SCOPES).map(([scope, label]) => {
    return [scope, health.data ? `${label} (${count(health.data.byScope[scope] ?? 0)})` : label];
  });

  async function add(entered: Entered) {
    const text = { title: entered.optional("title"), content: entered.exact("content") };
    const body = { ...text, ...scopeOf(entered) };
    const { created } = await answer(memory.POST(`${NOTES}/notes`, { params: { path }, body }));
    if (!created) return "That scope already has a note with this text, so none was added.";
  }

  return (
    <>
      <div className="toolbar">
        <ChoiceFilter
          name="scope"
          label="In scope"
          options={{ "": "", ...Object.fromEntries(counted) }}
        />
        <TextFilter name="scopeId" label="Scope id" />
        {mayWrite && <Prune scope={query.scope} scopeId={query.scopeId} />}
        {mayWrite && (
          <Ask button="Add a note" title="Add a note" submit="Add" action={add}>
            <Field label="Title" name="title" />
            <Area label="Note" name="content" required />
            <ScopeFields />
          </Ask>
        )}
      </div>
      <Loaded query={notes}>
        {({ notes, nextCursor }) => (
          <>
            {notes.map((note) => (
              <NoteView key={note.noteId} note={note} />
            ))}
            {!notes.length && <Empty>No notes here. Agents save them over MCP.</Empty>}
            {pager(nextCursor)}
          </>
        )}
      </Loaded>
    </>
  );
}

function NoteView({ note }: { note: Note }) {
  const { dataset, memory, mayWrite, path } = useDataset();
  const { get, set } = useParams();
  const params = { path: { dataset, noteId: note.noteId } };
  const route = `${NOTES}/notes/{noteId}` as const;
  const promote = (entered: Entered) =>
    answer(memory.POST(`${route}/promote`, { params, body: scopeOf(entered) }));
  const preview = () =>
    answer(api.POST(PREVIEW, { params: { path: { ...path, ...params.path } } }));

  async function erase() {
    await answer(memory.DELETE(route, { params }));
    if (get("note")) await set({ note: null }, true);
  }

  const about = [note.scopeId, note.category, timeOf(note.createdAt)].filter(Boolean).join(" · ");
  return (
    <article className="card">
      <div className="ends">
        <div>
          {note.title && <strong>{note.title} </strong>}
          <Badge>{SCOPES[note.scope].toLowerCase()}</Badge> {note.pinned && <Badge>pinned</Badge>}
          <small>
            {about} · recalled {plural(note.recallCount, "time")}
          </small>
        </div>
        {mayWrite && (
          <div className="row">
            <PinNote note={note} />
            {note.scope !== "long_term" && (
              <Ask button="Promote" title="Promote the note" submit="Promote" action={promote}>
                <p>It moves to a wider scope, and cannot be moved back.</p>
                <ScopeFields widerThan={note.scope} />
              </Ask>
            )}
            <Erase title="Erase the note?" preview={preview} erase={erase}>
              <p>It is destroyed.</p>
            </Erase>
          </div>
        )}
      </div>
      <p className="text" dir="auto">
        {note.content}
      </p>
    </article>
  );
}
