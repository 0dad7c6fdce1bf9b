import { ListChecks } from "lucide-react";
import { Link, useSearchParams } from "react-router";
import type { Run } from "../api/model";
import { useRuns, useCanViewAllRuns } from "../api/runs";
import { useWorkflows } from "../api/workflows";
import { routePaths } from "../shell/paths";
import { EmptyState } from "../ui/EmptyState";
import { toNameOptions, Select } from "../ui/fields";
import { QueryBoundary } from "../ui/QueryBoundary";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { RelativeTime } from "../ui/time";
import { QueueNotice } from "./QueueNotice";
import { RunStatus } from "./RunStatus";
import { formatRunDuration, formatInitiator } from "./summary";

const statuses: Run["status"][] = ["queued", "running", "waiting", "succeeded", "failed", "cancelled"];

const columns: Column<Run>[] = [
  {
    title: "Workflow",
    width: "minmax(0, 2fr)",
    showOnMobile: true,
    cell: (run) => (
      <>
        <Link className="row-link clip" to={routePaths.run(run.id)}>
          {run.workflow} {run.version && <span className="muted small">v{run.version}</span>}
        </Link>
        <div className="muted small clip">{run.error?.message}</div>
      </>
    ),
  },
  { title: "Status", width: "200px", showOnMobile: true, cell: (run) => <RunStatus run={run} /> },
  { title: "Environment", cell: (run) => <div className="clip">{run.environment}</div> },
  { title: "Started by", cell: (run) => <div className="clip">{formatInitiator(run)}</div> },
  { title: "Started", width: "110px", cell: (run) => <RelativeTime time={run.started} /> },
  { title: "Took", width: "90px", cell: formatRunDuration },
];

export function RunsPage() {
  const [search, setSearch] = useSearchParams();
  const bindField = (key: string) => ({
    value: search.get(key) ?? "",
    onChange: (value: string) =>
      setSearch(Object.entries({ ...Object.fromEntries(search), [key]: value }).filter(([, paramValue]) => paramValue)),
  });
  const runs = useRuns({
    workflow: search.get("workflow") ?? undefined,
    status: statuses.find((status) => status === search.get("status")),
    needsAttention: search.get("status") === "attention" || undefined,
  });
  const filters = (
    <>
      <Select
        aria-label="Workflow"
        options={toNameOptions(useWorkflows().data, "All workflows")}
        {...bindField("workflow")}
      />
      <Select
        aria-label="Status"
        {...bindField("status")}
        options={[
          { value: "", label: "Any status" },
          ...statuses.map((value) => ({ value })),
          { value: "attention", label: "needs attention" },
        ]}
      />
    </>
  );
  return (
    <Page
      title="Runs"
      summary={useCanViewAllRuns() ? "Newest first." : "Those that you started, newest first."}
      actions={filters}
    >
      <QueueNotice />
      <QueryBoundary query={runs}>
        {(rows) => (
          <Table
            label="Runs"
            columns={columns}
            rows={rows}
            getKey={(run) => run.id}
            onEndReached={runs.loadMore}
            empty={
              search.size > 0 ? (
                <EmptyState icon={ListChecks} title="No run matches" />
              ) : (
                <EmptyState icon={ListChecks} title="No runs yet">
                  Open a workflow and press Run.
                </EmptyState>
              )
            }
          />
        )}
      </QueryBoundary>
    </Page>
  );
}
