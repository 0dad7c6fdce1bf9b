import { Link, useParams } from "react-router";
import type { Timeline } from "../api/model";
import { useTimeline } from "../api/runs";
import { routePaths } from "../shell/paths";
import { formatDateTime } from "../text/format";
import { JsonCode } from "../ui/Code";
import { DescriptionList } from "../ui/DescriptionList";
import { Collapsible } from "../ui/Collapsible";
import { QueryBoundary } from "../ui/QueryBoundary";
import { Page } from "../ui/Page";
import { RunAttention } from "./Acknowledge";
import { formatUsage, formatRunDuration, formatInitiator } from "./summary";
import { RunControls, RunStatus } from "./RunStatus";
import { RunTimeline } from "./RunTimeline";

export function RunPage() {
  const { id = "" } = useParams();
  return <QueryBoundary query={useTimeline(id)}>{(run) => <RunDetails key={id} run={run} />}</QueryBoundary>;
}

function RunDetails({ run }: { run: Timeline }) {
  const { inputTokens, outputTokens } = run.usage;
  return (
    <Page
      title={`Run of ${run.workflow}`}
      back={["/runs", "Runs"]}
      badges={<RunStatus run={run} />}
      actions={<RunControls run={run} />}
      narrow
    >
      <RunAttention run={run} />
      <div className="card padded stack">
        <DescriptionList
          entries={{
            Workflow: run.version ? (
              <Link to={routePaths.workflow(run.workflow)}>
                {run.workflow}, version {run.version}
              </Link>
            ) : (
              `${run.workflow}, not stored`
            ),
            Environment: run.environment,
            Started: `${formatDateTime(run.started)}, by ${formatInitiator(run)}`,
            Took: formatRunDuration(run),
            Usage: inputTokens + outputTokens > 0 && formatUsage(run.usage),
            Id: <code>{run.id}</code>,
          }}
        />
        <Collapsible title="Input">
          <JsonCode value={run.input} />
        </Collapsible>
      </div>
      <div className="card padded">
        <RunTimeline run={run} />
      </div>
    </Page>
  );
}
