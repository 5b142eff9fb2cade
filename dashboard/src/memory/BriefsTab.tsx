import { answer, type Schemas, useRead } from "../api/client";
import { useDataset } from "../shell/context";
import { Ask } from "../ui/dialogs";
import { timeOf } from "../ui/format";
import { Area, type Entered, Field } from "../ui/forms";
import { Badge, Empty, Loaded } from "../ui/states";
import { spelledOut } from "../ui/wording";
import { Citations } from "./Citations";

const BRIEFS = "/v1/memory/briefs/datasets/{dataset}/briefs";
const WHY_NONE = {
  pending: "It is answered in the background, once there is a language model and some memory.",
  withheld: "Something was erased or changed, so it has no answer until its next refresh.",
  failed: "Save it again to retry now.",
  ready: "",
};

function useSave() {
  const { dataset, memory } = useDataset();
  return async (name: string, entered: Entered) => {
    const request = {
      params: { path: { dataset, name } },
      body: { question: entered.text("question") },
    };
    return (await answer(memory.PUT(`${BRIEFS}/{name}`, request))).warnings.join(" ") || undefined;
  };
}

export function BriefsTab() {
  const { dataset, key, memory, mayWrite } = useDataset();
  const briefs = useRead([...key, "briefs"], () =>
    memory.GET(BRIEFS, { params: { path: { dataset } } }),
  );
  const save = useSave();

  function add(entered: Entered) {
    const name = entered.text("name");
    if (!/^[a-z0-9][\w.-]*$/i.test(name))
      throw new Error("Name: must start with a letter or a digit, and have only those and _ . -");
    if (briefs.data?.briefs.some((brief) => brief.name === name))
      throw new Error("Name: another brief has it");
    return save(name, entered);
  }

  return (
    <>
      {mayWrite && (
        <div className="toolbar">
          <Ask button="Add a brief" title="Add a brief" submit="Add" action={add}>
            <Field label="Name" name="name" required maxLength={64} hint="Such as: goal" />
            <Area label="Question" name="question" required maxLength={2000} />
          </Ask>
        </div>
      )}
      <Loaded query={briefs}>
        {({ briefs }) =>
          briefs.length ? (
            briefs.map((brief) => <BriefView key={brief.name} brief={brief} />)
          ) : (
            <Empty>No briefs. A brief is a question whose answer is kept fresh.</Empty>
          )
        }
      </Loaded>
    </>
  );
}

function BriefView({ brief }: { brief: Schemas["BriefRead"] }) {
  const { dataset, memory, mayWrite } = useDataset();
  const { name, question, source, status, refreshedAt, error } = brief;
  const save = useSave();
  const remove = () =>
    answer(memory.DELETE(`${BRIEFS}/{name}`, { params: { path: { dataset, name } } }));
  const about = [
    name,
    source === "project" && "from the project's settings",
    refreshedAt && `written ${timeOf(refreshedAt)}`,
    error && `last refresh: ${spelledOut(error).toLowerCase()}`,
  ];
  return (
    <article className="card">
      <div className="ends">
        <div>
          <strong dir="auto">{question} </strong>
          <Badge>{status}</Badge>
          <small>{about.filter(Boolean).join(" · ")}</small>
        </div>
        {mayWrite && (
          <div className="row">
            <Ask
              button="Edit"
              title="Edit the question, for this dataset"
              submit="Save"
              action={(entered) => save(name, entered)}
            >
              <Area label="Question" name="question" required defaultValue={question} />
            </Ask>
            {source === "dataset" && (
              <Ask danger button="Delete" title="Delete the brief?" submit="Delete" action={remove}>
                <p>Its question and its answer go. Nothing else that is remembered changes.</p>
              </Ask>
            )}
          </div>
        )}
      </div>
      <p className={brief.answer ? "text" : "muted"} dir="auto">
        {brief.answer ?? WHY_NONE[status]}
      </p>
      <Citations of={brief.citations} />
    </article>
  );
}
