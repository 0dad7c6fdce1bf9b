import { useQuery } from "@tanstack/react-query";
import { usePagedQuery } from "./cache";
import { api, buildIdParams } from "./client";
import type { Api } from "./model";
import { usePermission } from "./session";

export const useCanSeeApprovals = () => usePermission("approve", "workflows.edit");

export const useApprovals = (status: Api["ApprovalStatus"], enabled = true) =>
  usePagedQuery(
    ["approvals", status],
    (cursor) => api.get("/api/v1/approvals", { params: { query: { status, cursor, limit: 25 } } }),
    4000,
    enabled,
  );

export function useApproval(id: string, enabled = true) {
  return useQuery({
    queryKey: ["approval", id],
    queryFn: () => api.get("/api/v1/approvals/{id}", buildIdParams(id)),
    refetchInterval: ({ state }) => (state.data?.status === "pending" ? 4000 : false),
    gcTime: 0,
    enabled,
  });
}

export const decideApproval = (id: string, verdict: "approve" | "deny", reason?: string) =>
  api.post(`/api/v1/approvals/{id}/${verdict}`, { ...buildIdParams(id), body: { reason } });
