import { Plus, Workflow } from "lucide-react";
import { Link, useNavigate } from "react-router";
import { ApiError } from "../api/error";
import type { WorkflowSummary } from "../api/model";
import { usePermission } from "../api/session";
import { validateWorkflow, deleteWorkflow, useWorkflows } from "../api/workflows";
import { routePaths } from "../shell/paths";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { DeleteButton } from "../ui/DeleteButton";
import { EmptyState } from "../ui/EmptyState";
import { useDialog } from "../ui/FormDialog";
import { QueryBoundary } from "../ui/QueryBoundary";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { RelativeTime } from "../ui/time";
import { createBlankWorkflow } from "./blank";
import { NameDialog } from "../ui/NameDialog";

export function WorkflowsPage() {
  const workflows = useWorkflows();
  const editable = usePermission("workflows.edit");
  const navigate = useNavigate();
  const { dialog, open, close } = useDialog();

  async function createWorkflow(name: string) {
    const diagnostics = (await validateWorkflow(createBlankWorkflow(name))).filter((p) => p.path === "name");
    if (workflows.data?.some((w) => w.name === name))
      diagnostics.push({ path: "name", message: "is taken by another workflow" });
    if (diagnostics.length > 0) throw ApiError.invalid(diagnostics);
    await navigate(`${routePaths.workflow(name)}?new`);
  }
  const createButton = editable && (
    <Button
      variant="primary"
      icon={Plus}
      onClick={() =>
        open(
          <NameDialog
            title="New workflow"
            submitLabel="Create"
            suggestion="my-workflow"
            submit={createWorkflow}
            onClose={close}
          />,
        )
      }
    >
      New workflow
    </Button>
  );

  const columns: Column<WorkflowSummary>[] = [
    {
      title: "Name",
      width: "minmax(0, 2fr)",
      showOnMobile: true,
      cell: (w) => (
        <>
          <Link className="row-link clip" to={routePaths.workflow(w.name)}>
            {w.name}
          </Link>
          <div className="muted small clip">{w.description}</div>
        </>
      ),
    },
    {
      title: "Triggers",
      showOnMobile: true,
      cell: ({ enabled }) =>
        enabled ? (
          <Badge tone="good">
            v{enabled.version} in {enabled.environment}
          </Badge>
        ) : (
          <Badge>not enabled</Badge>
        ),
    },
    {
      title: "Saved",
      cell: (w) => (
        <div className="muted clip">
          v{w.version} by {w.savedBy}, <RelativeTime time={w.saved} />
        </div>
      ),
    },
    {
      title: "",
      width: "32px",
      cell: (w) =>
        editable && (
          <DeleteButton name={w.name} submit={() => deleteWorkflow(w.name)}>
            All its versions go, and its triggers stop. Its runs are kept.
          </DeleteButton>
        ),
    },
  ];
  return (
    <Page
      title="Workflows"
      summary="Agents, and the tools that they are given."
      actions={workflows.data?.length !== 0 && createButton}
    >
      <QueryBoundary query={workflows}>
        {(rows) => (
          <Table
            label="Workflows"
            columns={columns}
            rows={rows}
            getKey={(w) => w.name}
            onEndReached={workflows.loadMore}
            empty={
              <EmptyState icon={Workflow} title="No workflows yet" action={createButton}>
                A workflow starts as one agent. Drop a block onto it to give it the tools of an MCP server.
              </EmptyState>
            }
          />
        )}
      </QueryBoundary>
      {dialog}
    </Page>
  );
}
