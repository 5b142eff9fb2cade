import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { answer, type Schemas } from "../../api/client";
import { useSettings } from "../../project/Settings";
import { useDataset } from "../../shell/context";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { type Fact, FactLink } from "../facts";
import { AddAboutUser, AddConstraint, AddRequest } from "./adding";
import { FactItem, NoteItem, RecordItem } from "./items";

// Recall returns only what fits its budget, and this is the largest that it takes.
const ALL_TOKENS = 2 ** 31 - 1;

function useProfile() {
  const { dataset, key, memory } = useDataset();
  const body: Schemas["RecallRequest"] = { dataset, include: ["profile"], maxTokens: ALL_TOKENS };
  return useQuery({
    queryKey: [...key, "profile"],
    queryFn: async () => (await answer(memory.POST("/v1/memory/recall", { body }))).profile,
    // Each recall is logged, so coming back to the window does not make another.
    refetchOnWindowFocus: false,
  });
}

export function ProfileTab() {
  const settings = useSettings().data?.settings;
  const query = useProfile();
  const [outside, setOutside] = useState<Fact>();

  /** Only the server knows what the profile takes, so it is read again to find out. */
  async function written(fact: Fact) {
    setOutside(undefined);
    const { data, isError } = await query.refetch();
    if (!data || isError) return;
    const held = [...data.identity, ...data.constraints, ...data.requests];
    if (!held.some(({ factId }) => factId === fact.factId)) setOutside(fact);
  }

  const facts = (list: Schemas["RecalledFact"][] = []) =>
    list.map((fact) => <FactItem key={fact.factId} fact={fact} written={written} />);
  return (
    <>
      <p className="muted">
        What a model is told whatever the query, when a recall includes the profile.
      </p>
      {settings?.semantic.enabled === false && (
        <p className="notice">The project's settings turn facts off, so the profile has none.</p>
      )}
      {settings?.notes.retrieval === "off" && (
        <p className="notice">The project's settings keep notes out of recall, and out of here.</p>
      )}
      {outside && (
        <div role="status" className="notice">
          <span>
            “<FactLink fact={outside} />” was saved under Facts, but it is not part of the profile.
          </span>
        </div>
      )}
      <Loaded query={query}>
        {(profile) => (
          <div className="columns">
            <Section
              title="Who the user is"
              add={<AddAboutUser written={written} />}
              items={facts(profile?.identity)}
            >
              Nothing yet. A name, a home, a job and family appear once the user mentions them.
            </Section>
            <Section
              title="Constraints"
              add={<AddConstraint written={written} />}
              items={facts(profile?.constraints)}
            >
              None yet. They come from words such as “I'm allergic to peanuts”.
            </Section>
            <Section
              title="Standing requests"
              add={<AddRequest written={written} />}
              items={facts(profile?.requests)}
            >
              None yet. They come from words such as “Always answer in French”.
            </Section>
            <Section
              title="Pinned notes"
              items={(profile?.notes ?? []).map((note) => (
                <NoteItem key={note.noteId} note={note} />
              ))}
            >
              None yet. A note appears once it is pinned under Notes, unless its scope is a session.
            </Section>
            <Section
              title="Records"
              items={(profile?.records ?? []).map((record) => (
                <RecordItem key={record.versionId} record={record} />
              ))}
            >
              None yet. A record appears once the app puts it with “profile” set to true.
            </Section>
          </div>
        )}
      </Loaded>
    </>
  );
}

interface SectionProps {
  title: string;
  add?: ReactNode;
  items: ReactNode[];
  /** What it says while it is empty. */
  children: string;
}

function Section({ title, add, items, children }: SectionProps) {
  const { mayWrite } = useDataset();
  return (
    <Card title={title} actions={mayWrite && add}>
      {items.length ? <ul className="profile">{items}</ul> : <Empty>{children}</Empty>}
    </Card>
  );
}
