import { Link } from "react-router";
import { useQueueDepths } from "../api/runs";
import { pluralize } from "../text/format";
import { Notice } from "../ui/Notice";

/** The number of queued runs of each workflow. It renders nothing while the queue is empty. */
export function QueueNotice() {
  const depths = useQueueDepths().data ?? [];
  if (depths.length === 0) return null;
  const total = depths.reduce((sum, depth) => sum + depth.queued, 0);
  return (
    <Notice tone="info">
      {pluralize(total, "run")} queued for capacity:{" "}
      {depths.map(({ workflow, queued }, index) => (
        <span key={workflow}>
          {index > 0 && ", "}
          <Link to={`?${new URLSearchParams({ workflow, status: "queued" })}`}>{workflow}</Link> ({queued})
        </span>
      ))}
    </Notice>
  );
}
