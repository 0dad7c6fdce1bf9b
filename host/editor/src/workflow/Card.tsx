import { Handle, type NodeProps, Position } from "@xyflow/react";
import { CircleAlert, TriangleAlert } from "lucide-react";
import type { Spec, Timeline, WorkflowNode } from "../api/model";
import { isStalled } from "../api/runs";
import { StatusBadge } from "../runs/RunStatus";
import { pluralize } from "../text/format";
import { asObject, toDisplayString } from "../text/json";
import { Badge, Tile } from "../ui/Badge";
import { formatDiagnostic } from "../ui/diagnostics";
import { getTileProps } from "./catalog";
import type { CardNode } from "./flow";

/** A node or a trigger on the canvas. */
export function Card({ data: { itemRef, item, spec, diagnostics, run }, isConnectable }: NodeProps<CardNode>) {
  const shape = itemRef.list === "triggers" ? "trigger" : spec?.subBlock ? "block" : "main";
  const branches = spec?.branches ?? [];
  const hasErrors = diagnostics.some((p) => !p.warning);
  return (
    <div className={`node row ${shape} ${spec?.tools ? "takes-tools" : ""}`}>
      <Tile {...getTileProps(itemRef.list, spec)} />
      <div className="grow">
        <div className="clip">
          <strong>{item.id}</strong>
        </div>
        <div className="clip muted small">
          {[spec?.label ?? item.type, getServerLabel(spec, item)].filter(Boolean).join(" · ")}
        </div>
      </div>
      {diagnostics.length > 0 && (
        <span
          className="row toned"
          data-tone={hasErrors ? "bad" : "warn"}
          title={diagnostics.map(formatDiagnostic).join("\n")}
        >
          {hasErrors ? <CircleAlert aria-label="Has errors" /> : <TriangleAlert aria-label="Has warnings" />}
        </span>
      )}
      {run && shape !== "trigger" && (
        <span className="node-progress">
          <Progress id={item.id} run={run} />
        </span>
      )}

      {(shape === "block" || !spec) && (
        <Handle type="source" id="tools" position={Position.Top} className="tools" isConnectable={isConnectable} />
      )}
      {shape === "main" && <Handle type="target" id="needs" position={Position.Left} isConnectable={isConnectable} />}
      {shape !== "block" && (
        // An if node normally connects through a branch handle; its default handle only shows links defined in YAML.
        <Handle
          type="source"
          id="needs"
          position={Position.Right}
          className={branches.length > 0 ? "unused" : ""}
          isConnectable={isConnectable && branches.length === 0}
        />
      )}
      {branches.map((branch) => (
        <Handle
          key={branch}
          type="source"
          id={branch}
          position={Position.Right}
          className={`branch-${branch}`}
          isConnectable={isConnectable}
        >
          <span className="handle-label">{branch}</span>
        </Handle>
      ))}
      {spec?.tools && (
        <Handle type="target" id="tools" position={Position.Bottom} className="tools" isConnectable={isConnectable}>
          <span className="handle-label">Tools</span>
        </Handle>
      )}
    </div>
  );
}

/** Returns the server name or URL hostname in item's params, if any. */
function getServerLabel(spec: Spec | undefined, item: WorkflowNode): string | undefined {
  const server = spec?.fields
    .filter(({ kind }) => kind === "server" || kind === "url")
    .map(({ key }) => toDisplayString(asObject(item.params)[key]))
    .find(Boolean);
  return server && (URL.parse(server)?.hostname || server);
}

function Progress({ id, run }: { id: string; run: Timeline }) {
  const status = getNodeStatus(run, id);
  if (status) return <StatusBadge status={status} />;
  const calls = run.calls.filter((call) => call.block === id).length;
  return calls > 0 ? <Badge tone="info">{pluralize(calls, "call")}</Badge> : null;
}

function getNodeStatus(run: Timeline, id: string) {
  const steps = run.steps.filter((step) => step.node === id);
  if (run.status === "failed" && run.error?.node === id) return "failed";
  if (run.approvals.some((approval) => approval.node === id)) return "waiting";
  if (steps.some((step) => step.kind === "output")) return "succeeded";
  if (steps.length === 0 || run.status !== "running") return undefined;
  return isStalled(run) ? "stalled" : "running";
}
