import { Inbox } from "lucide-react";
import { useState } from "react";
import { useParams } from "react-router";
import { useApproval, useApprovals } from "../api/approvals";
import type { Api, Approval } from "../api/model";
import { Button } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { QueryBoundary } from "../ui/QueryBoundary";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { ApprovalCard } from "./ApprovalCard";

type Status = Api["ApprovalStatus"];

const tabs: Record<Status, string> = {
  pending: "Waiting",
  approved: "Approved",
  denied: "Denied",
  expired: "Expired",
  cancelled: "Withdrawn",
};

export function ApprovalsPage() {
  const [status, setStatus] = useState<Status>("pending");
  return (
    <Page title="Approvals" summary="Calls that wait for a person. An approval covers that one call." narrow>
      <Tabs tabs={tabs} value={status} onChange={setStatus} />
      <ApprovalList key={status} status={status} />
    </Page>
  );
}

function ApprovalList({ status }: { status: Status }) {
  const approvals = useApprovals(status);
  // A decided card stays in the list, so that a layout shift cannot redirect a tap to another card.
  const [retained, setRetained] = useState<Approval[]>([]);
  const newApprovals = approvals.data?.filter(({ id }) => !retained.some((other) => other.id === id)) ?? [];
  if (newApprovals.length > 0) setRetained([...retained, ...newApprovals]);
  return (
    <QueryBoundary query={approvals}>
      {(listed) => (
        <>
          {retained.map((approval) => (
            <RetainedApproval
              key={approval.id}
              approval={approval}
              listed={listed.some(({ id }) => id === approval.id)}
            />
          ))}
          {approvals.hasMore && <Button onClick={approvals.loadMore}>Show more</Button>}
          {retained.length === 0 && (
            <div className="card">
              <EmptyState icon={Inbox} title={status === "pending" ? "Nothing is waiting" : "None so far"}>
                {status === "pending" &&
                  "When an agent wants to write in a protected environment, the call appears here."}
              </EmptyState>
            </div>
          )}
        </>
      )}
    </QueryBoundary>
  );
}

function RetainedApproval({ approval, listed }: { approval: Approval; listed: boolean }) {
  return <ApprovalCard approval={useApproval(approval.id, !listed).data ?? approval} />;
}

export function ApprovalPage() {
  const { id = "" } = useParams();
  return (
    <Page title="Approval" back={["/approvals", "Approvals"]} narrow>
      <QueryBoundary query={useApproval(id)}>
        {(approval) => <ApprovalCard key={id} approval={approval} />}
      </QueryBoundary>
    </Page>
  );
}
