import { answer, api, type Schemas, useRead } from "../api/client";
import { useProject } from "../shell/context";
import { type Entered, Form } from "../ui/forms";
import { Card, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import {
  changesTo,
  describedSettings,
  differences,
  type Section,
  SettingFields,
} from "./SettingFields";

const ROUTE = "/dashboard/projects/{projectId}/settings";
const TITLES: Record<Section, string> = {
  episodic: "Episodes",
  semantic: "Facts",
  notes: "Notes",
  briefs: "Briefs",
  caps: "Daily caps",
  retention: "Retention",
};

export function useSettings() {
  const { path } = useProject();
  // A change that is read replaces its field, and with it whatever is being typed there.
  return useRead([path, "settings"], () => api.GET(ROUTE, { params: { path } }), { every: false });
}

export function Settings() {
  const query = useSettings();
  return (
    <Page title="Settings" lead="A change applies from now on. Stored memory is not read again.">
      <Loaded query={query}>
        {({ settings }) =>
          (Object.keys(TITLES) as Section[]).map((section) => (
            <SectionCard key={section} section={section} settings={settings} />
          ))
        }
      </Loaded>
    </Page>
  );
}

function SectionCard(props: { section: Section; settings: Schemas["ProjectSettings"] }) {
  const { section, settings } = props;
  const { path, mayWrite } = useProject();
  const values = settings[section];
  const fields = <SettingFields section={section} values={values} />;

  async function save(entered: Entered) {
    const changes = changesTo(section, values, entered);
    const stored = (await answer(api.GET(ROUTE, { params: { path } }))).settings[section];
    const elsewhere = differences(values, stored);
    const listed = describedSettings(section, elsewhere).join("; ");
    const news = listed && ` Changed elsewhere since this page was opened: ${listed}.`;
    const wanted = differences(stored, changes);
    if (Object.keys(wanted).some((name) => name in elsewhere))
      throw new Error(`Nothing was saved.${news} Check the form, and save it again.`);
    if (!Object.keys(wanted).length) return `There was no change to save.${news}`;
    const days = wanted.maxAgeDays;
    if (days && !confirm(`Destroy everything that was said more than ${days} days ago?`))
      return "Nothing was saved.";
    await answer(api.PATCH(ROUTE, { params: { path }, body: { [section]: wanted } }));
    return `Saved.${news}`;
  }

  return (
    <Card title={TITLES[section]}>
      {mayWrite ? (
        <Form submit="Save" action={save}>
          {fields}
        </Form>
      ) : (
        <fieldset disabled>{fields}</fieldset>
      )}
    </Card>
  );
}
