import type { RouteObject } from "react-router";
import { BriefsTab } from "./memory/BriefsTab";
import { DatasetPage } from "./memory/DatasetPage";
import { DataTab } from "./memory/DataTab";
import { DocumentsTab } from "./memory/documents/DocumentsTab";
import { Episodes } from "./memory/Episodes";
import { FactsTab } from "./memory/FactsTab";
import { GraphTab } from "./memory/GraphTab";
import { NotesTab } from "./memory/NotesTab";
import { ToPlace } from "./memory/places";
import { ProfileTab } from "./memory/profile/ProfileTab";
import { RecallTab } from "./memory/RecallTab";
import { RecordsTab } from "./memory/records/RecordsTab";
import { ThreadsTab } from "./memory/ThreadsTab";
import { Playground } from "./playground/Playground";
import { Datasets } from "./project/Datasets";
import { Jobs } from "./project/Jobs";
import { Keys } from "./project/Keys";
import { Overview } from "./project/Overview";
import { Settings } from "./project/Settings";
import { Usage } from "./project/Usage";
import { Webhooks } from "./project/Webhooks";
import { Account } from "./service/Account";
import { Audit } from "./service/Audit";
import { Projects } from "./service/Projects";
import { Status } from "./service/Status";
import { Users } from "./service/Users";
import { Crashed, NotFound } from "./shell/Failures";
import { ForAdmins, ForMembers } from "./shell/Guards";
import { Home, InProject, Shell } from "./shell/Shell";

// A new first step of a path must be added to app/console/dashboard/endpoints.py as well.
export const routes: RouteObject[] = [
  {
    Component: Shell,
    ErrorBoundary: Crashed,
    children: [
      { index: true, Component: Home },
      { path: "projects", Component: Projects },
      {
        Component: ForAdmins,
        children: [
          { path: "users", Component: Users },
          { path: "audit", Component: Audit },
        ],
      },
      { path: "status", Component: Status },
      { path: "account", Component: Account },
      {
        path: "projects/:projectId",
        Component: InProject,
        children: [
          { index: true, Component: Overview },
          { path: "datasets", Component: Datasets },
          {
            path: "datasets",
            Component: DatasetPage,
            children: [
              { path: "facts", Component: FactsTab },
              { path: "profile", Component: ProfileTab },
              { path: "graph", Component: GraphTab },
              { path: "threads", Component: ThreadsTab },
              { path: "episodes", Component: Episodes },
              { path: "notes", Component: NotesTab },
              { path: "documents", Component: DocumentsTab },
              { path: "records", Component: RecordsTab },
              { path: "briefs", Component: BriefsTab },
              { path: "recall", Component: RecallTab },
              { path: "data", Component: DataTab },
              { path: "place", Component: ToPlace },
            ],
          },
          { path: "jobs", Component: Jobs },
          { path: "usage", Component: Usage },
          {
            Component: ForMembers,
            children: [
              { path: "playground", Component: Playground },
              { path: "keys", Component: Keys },
              { path: "webhooks", Component: Webhooks },
            ],
          },
          { path: "settings", Component: Settings },
        ],
      },
      { path: "*", Component: NotFound },
    ],
  },
];
