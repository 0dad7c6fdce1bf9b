import {
  Ban,
  Check,
  CircleHelp,
  Clock,
  Hand,
  LoaderCircle,
  type LucideIcon,
  Pause,
  Play,
  Square,
  TriangleAlert,
  X,
} from "lucide-react";
import { useAction } from "../api/action";
import type { Call, Run } from "../api/model";
import { cancelRun, isFinished, isStalled, resumeRun } from "../api/runs";
import { useActor, usePermission } from "../api/session";
import { Badge, type Tone } from "../ui/Badge";
import { Button } from "../ui/Button";

const statusStyles: Record<
  Run["status"] | Call["status"] | "stalled" | "retrying",
  [Tone, LucideIcon, label?: string]
> = {
  queued: ["plain", Clock],
  running: ["info", LoaderCircle],
  claimed: ["info", LoaderCircle, "sending"],
  stalled: ["warn", Pause],
  retrying: ["warn", Clock],
  waiting: ["warn", Hand],
  pending: ["warn", Hand, "waiting"],
  interrupted: ["warn", Pause],
  succeeded: ["good", Check],
  failed: ["bad", X],
  refused: ["bad", Ban],
  unknown: ["warn", CircleHelp, "outcome unknown"],
  cancelled: ["plain", Square],
};

export function StatusBadge({ status }: { status: keyof typeof statusStyles }) {
  const [tone, icon, label = status] = statusStyles[status];
  return (
    <Badge tone={tone} icon={icon}>
      {label}
    </Badge>
  );
}

export function RunStatus({ run }: { run: Run }) {
  return (
    <span className="row">
      <StatusBadge status={isStalled(run) ? "stalled" : run.retries?.length ? "retrying" : run.status} />
      {run.needsAttention && (
        <Badge tone="warn" icon={TriangleAlert} title="A person should review this run">
          attention
        </Badge>
      )}
    </span>
  );
}

export function RunControls({ run }: { run: Run }) {
  const cancel = useAction(() => cancelRun(run.id), undefined, "toast");
  const resume = useAction(() => resumeRun(run.id), undefined, "toast");
  const [canRun, canEdit, { user }] = [usePermission("workflows.run"), usePermission("workflows.edit"), useActor()];
  if (!canRun || (run.user !== user && !canEdit) || isFinished(run)) return null;
  return (
    <>
      {isStalled(run) && (
        <Button icon={Play} busy={resume.isPending} onClick={() => resume.mutate()}>
          Resume
        </Button>
      )}
      <Button icon={Square} busy={cancel.isPending} onClick={() => cancel.mutate()}>
        Cancel run
      </Button>
    </>
  );
}
