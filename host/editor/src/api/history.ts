import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { pageSize, usePagedQuery } from "./cache";
import { api, buildIdParams } from "./client";
import type { paths } from "./schema";

export type CallFilter = NonNullable<paths["/api/v1/history/export"]["get"]["parameters"]["query"]>;

export const useCalls = (filter: CallFilter) =>
  usePagedQuery(
    ["calls", filter],
    (cursor) => api.get("/api/v1/history", { params: { query: { ...filter, cursor, limit: pageSize } } }),
    10_000,
  );

export const useUnknownOutcomes = () =>
  useQuery({
    queryKey: ["unknownOutcomes"],
    queryFn: () => api.get("/api/v1/unknown-outcomes"),
    refetchInterval: 10_000,
  });

export const acknowledgeUnknownOutcome = (id: string, note: string) =>
  api.post("/api/v1/unknown-outcomes/{id}/acknowledge", { ...buildIdParams(id), body: { note } });

export function buildExportUrl(filter: CallFilter): string {
  return `/api/v1/history/export?${new URLSearchParams(Object.entries(filter).filter(([, value]) => value))}`;
}

export function useActivity(server: string, minutes: number, count: number) {
  return useQuery({
    queryKey: ["activity", server, minutes, count],
    queryFn: () => api.get("/api/v1/history/activity", { params: { query: { server, minutes, count } } }),
    placeholderData: keepPreviousData,
    refetchInterval: 30_000,
  });
}
