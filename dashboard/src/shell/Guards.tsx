import { Outlet } from "react-router";
import { Page } from "../ui/Page";
import { useProject, useUser } from "./context";

// The sidebar leaves these pages out, but a link can still lead to one.

export function ForAdmins() {
  if (useUser().role === "admin") return <Outlet />;
  return <Page title="For admins" lead="Only an admin can open this page." />;
}

export function ForMembers() {
  if (useProject().mayWrite) return <Outlet />;
  return <Page title="For members" lead="You are a viewer here, and this page changes things." />;
}
