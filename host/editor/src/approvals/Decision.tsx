import { Check, X } from "lucide-react";
import { useState } from "react";
import { useEnvironments } from "../api/access";
import { useAction } from "../api/action";
import { decideApproval } from "../api/approvals";
import type { Approval } from "../api/model";
import { useActor, usePermission } from "../api/session";
import { capitalize } from "../text/format";
import { Button } from "../ui/Button";
import { TextAreaField } from "../ui/fields";
import { FormDialog } from "../ui/FormDialog";
import { Notice } from "../ui/Notice";
import { RelativeTime } from "../ui/time";

/** The Approve and Deny buttons, or the approval's outcome. Approve is disabled until the arguments are expanded. */
export function Decision({
  approval,
  expanded,
  recentlyMoved,
}: {
  approval: Approval;
  expanded: boolean;
  recentlyMoved?: boolean;
}) {
  const [denied, setDenied] = useState<Approval>();
  const [reason, setReason] = useState<string>();
  const approve = useAction(() => decideApproval(approval.id, "approve"));
  const canDecide = usePermission("approve");
  const isOwnRun = useActor().user === approval.user;
  const selfApprovalForbidden =
    useEnvironments().data?.some((e) => e.name === approval.environment && e.noSelfApproval) && isOwnRun;

  const decided = approve.data ?? denied ?? approval;
  if (decided.status !== "pending") return <Outcome approval={decided} />;
  if (!canDecide) return <Notice tone="warn">This waits for someone whose role may approve.</Notice>;
  return (
    <>
      {approve.error && <Notice tone="bad">{capitalize(approve.error.message)}</Notice>}
      {selfApprovalForbidden && (
        <Notice>In {approval.environment}, someone other than you must approve your run's calls.</Notice>
      )}
      {!expanded && <Notice>Show the rest of the arguments to approve them.</Notice>}
      <div className="actions">
        <Button icon={X} onClick={() => setReason("")}>
          Deny
        </Button>
        {/* The second click of a double click could hit the next approval. */}
        <Button
          variant="primary"
          icon={Check}
          busy={approve.isPending}
          disabled={selfApprovalForbidden || !expanded || recentlyMoved}
          onClick={(event) => event.detail < 2 && approve.mutate()}
        >
          Approve
        </Button>
      </div>
      {reason !== undefined && (
        <FormDialog
          title={`Deny this call of ${approval.tool}?`}
          submitLabel="Deny"
          danger
          submit={() => decideApproval(approval.id, "deny", reason)}
          onDone={setDenied}
          onClose={() => setReason(undefined)}
        >
          <TextAreaField
            label="Reason"
            className="input"
            value={reason}
            onChange={setReason}
            help="Optional. The model is told it, and the run goes on."
          />
        </FormDialog>
      )}
    </>
  );
}

function Outcome({ approval: { status, decidedBy, decided, reason } }: { approval: Approval }) {
  if (status === "expired") return <Notice tone="warn">Nobody decided in time, so the call was not sent.</Notice>;
  if (status === "cancelled")
    return <Notice tone="plain">Whoever asked has withdrawn, so the call was not sent.</Notice>;
  return (
    <Notice tone={status === "approved" ? "good" : "bad"}>
      {capitalize(status)} by {decidedBy} {decided && <RelativeTime time={decided} />}
      {reason ? `: ${reason}` : "."}
    </Notice>
  );
}
