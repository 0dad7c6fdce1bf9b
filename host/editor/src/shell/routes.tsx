import { CircleAlert, SearchX } from "lucide-react";
import { Link, Navigate, Outlet, type RouteObject, useRouteError } from "react-router";
import type { Permission } from "../api/model";
import { usePermission } from "../api/session";
import { ApprovalPage, ApprovalsPage } from "../approvals/pages";
import { Button } from "../ui/Button";
import { EmptyState, Loading } from "../ui/EmptyState";
import { Forbidden } from "../ui/QueryBoundary";
import { WorkflowsPage } from "../workflow/WorkflowsPage";
import { App, Root } from "./App";
import { SetupPage } from "./SetupPage";

// Lazy-loaded: the canvas is most of the bundle, and the approval pages do not need it.
const importCanvas = () => import("../workflow/WorkflowPage");
const importScreens = () => import("./screens");

type Screen = keyof Awaited<ReturnType<typeof importScreens>>;

function createLazyRoute(path: string, name: Screen): RouteObject {
  return { path, lazy: { Component: async () => (await importScreens())[name] } };
}

function requirePermission(permission: Permission, ...children: RouteObject[]): RouteObject {
  return { element: <PermissionGuard permission={permission} />, children };
}

const pages: RouteObject[] = [
  { index: true, element: <Home /> },
  { path: "workflows", element: <WorkflowsPage /> },
  { path: "workflows/:name", lazy: { Component: async () => (await importCanvas()).WorkflowPage } },
  requirePermission("workflows.edit", createLazyRoute("assistant", "AssistantPage")),
  createLazyRoute("runs", "RunsPage"),
  createLazyRoute("runs/:id", "RunPage"),
  { path: "approvals", element: <ApprovalsPage /> },
  { path: "approvals/:id", element: <ApprovalPage /> },
  requirePermission("servers.view", createLazyRoute("servers", "ServersPage")),
  requirePermission("servers.create", createLazyRoute("servers/-/add", "AddServerPage")),
  requirePermission(
    "servers.details",
    createLazyRoute("servers/:name", "ServerPage"),
    createLazyRoute("history", "HistoryPage"),
  ),
  requirePermission("servers.update", createLazyRoute("servers/:name/edit", "EditServerPage")),
  createLazyRoute("settings/:section?", "SettingsPage"),
  {
    path: "*",
    element: (
      <EmptyState
        icon={SearchX}
        tone="plain"
        title="There is no such page"
        action={<Link to="/">Go to the start</Link>}
      />
    ),
  },
];

export const routes: RouteObject[] = [
  {
    element: <Root />,
    errorElement: <RouteError />,
    hydrateFallbackElement: <Loading />,
    children: [
      { path: "setup", element: <SetupPage /> },
      { element: <App />, children: [{ errorElement: <RouteError />, children: pages }] },
    ],
  },
];

function Home() {
  const canUseWorkflows = usePermission("workflows.edit", "workflows.run");
  return <Navigate to={usePermission("approve") && !canUseWorkflows ? "/approvals" : "/workflows"} replace />;
}

function PermissionGuard({ permission }: { permission: Permission }) {
  return usePermission(permission) ? <Outlet /> : <Forbidden>This page needs the permission “{permission}”.</Forbidden>;
}

function RouteError() {
  return (
    <EmptyState
      icon={CircleAlert}
      tone="bad"
      title="This page has failed"
      action={<Button onClick={() => location.reload()}>Reload</Button>}
    >
      If mcpblock was upgraded a moment ago, reloading mends it. {String(useRouteError())}
    </EmptyState>
  );
}
