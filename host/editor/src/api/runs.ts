import { useQuery } from "@tanstack/react-query";
import { useEffect, useSyncExternalStore } from "react";
import { parseJson } from "../text/json";
import { queryClient, pageSize, staticQueryOptions, usePagedQuery } from "./cache";
import { api, buildIdParams, buildNameParams } from "./client";
import type { Api, Run, Timeline, Workflow } from "./model";
import type { paths } from "./schema";
import { usePermission } from "./session";
import { applyTextDelta, clearStreamedText } from "./streamedText";

export type RunFilter = NonNullable<paths["/api/v1/runs"]["get"]["parameters"]["query"]>;

export const isFinished = (run: Run) => !["queued", "running", "waiting"].includes(run.status);

/** Reports whether a host error or a CLI interrupt has stopped the run. */
export const isStalled = (run: Run) => run.status === "running" && run.error !== undefined;

// A write that was in flight or retrying when its run was cancelled records its outcome later.
const canChange = (run: Timeline) =>
  !isFinished(run) || run.calls.some((call) => ["claimed", "retrying"].includes(call.status));

/** A user with none of these permissions can view only their own runs. */
export const useCanViewAllRuns = () => usePermission("workflows.edit", "approve", "servers.details");

export const useRuns = (filter: RunFilter) =>
  usePagedQuery(
    ["runs", filter],
    (cursor) => api.get("/api/v1/runs", { params: { query: { ...filter, cursor, limit: pageSize } } }),
    3000,
  );

export const useQueueDepths = () =>
  useQuery({ queryKey: ["runs", "queue"], queryFn: () => api.get("/api/v1/queue"), refetchInterval: 3000 });

/** Starts a run. workflow is the name of a stored workflow, or an inline definition. */
export function startRun(workflow: string | Workflow, request: Api["RunRequest"]) {
  return typeof workflow === "string"
    ? api.post("/api/v1/workflows/{name}/runs", { ...buildNameParams(workflow), body: request })
    : api.post("/api/v1/runs", { body: { ...request, workflow } });
}

export const startAssistantRun = (body: Api["ChatRequest"]) => api.post("/api/v1/assistant/runs", { body });
export const cancelRun = (id: string) => api.post("/api/v1/runs/{id}/cancel", buildIdParams(id));
export const resumeRun = (id: string) => api.post("/api/v1/runs/{id}/resume", buildIdParams(id));

export async function acknowledgeRun(id: string, note: string) {
  const run = await api.post("/api/v1/runs/{id}/acknowledge", { ...buildIdParams(id), body: { note } });
  // The timeline of a finished run is never refetched.
  queryClient.setQueryData<Timeline>(["timeline", id], (cached) => cached && { ...cached, ...run });
}

export const useFrozenTools = (id: string, key: string) =>
  useQuery({
    ...staticQueryOptions,
    queryKey: ["frozen", key],
    queryFn: () => api.get("/api/v1/runs/{id}/frozen/{key}", { params: { path: { id, key } } }),
  });

/** Queries a run's timeline, and subscribes to updates while it can still change. */
export function useTimeline(id: string | undefined) {
  const query = useQuery({
    queryKey: ["timeline", id],
    queryFn: async () => mergeTimeline(await api.get("/api/v1/runs/{id}/timeline", buildIdParams(id ?? ""))),
    enabled: id !== undefined,
    staleTime: ({ state }) => (state.data && !canChange(state.data) ? "static" : 0),
    // Slow polling is the fallback when a proxy rejects or buffers the event stream.
    refetchInterval: ({ state }) => (state.data && canChange(state.data) ? 15_000 : false),
    gcTime: 0,
  });
  // Browsers allow only six connections per server, so a hidden tab closes its event stream.
  const isLive = usePageVisible() && query.data !== undefined && canChange(query.data);
  useEffect(() => (id && isLive ? subscribeToRun(id) : undefined), [id, isLive]);
  return query;
}

const reconnectDelayMs = 2000;

/** Writes the events of run id to the query cache. Returns an unsubscribe function. */
function subscribeToRun(id: string): () => void {
  const queryKey = ["timeline", id];
  let events: EventSource;
  let timer: ReturnType<typeof setTimeout>;
  function connect() {
    events = new EventSource(`/api/v1/runs/${encodeURIComponent(id)}/events`);
    events.addEventListener("message", ({ data }) =>
      queryClient.setQueryData(queryKey, mergeTimeline(parseJson(data) as Timeline)),
    );
    events.addEventListener("text", ({ data }) => applyTextDelta(id, JSON.parse(data) as Api["TextDelta"]));
    events.addEventListener("end", () => events.close());
    // EventSource does not reconnect after the 502 or 503 of a restart. Refetching displays the error.
    events.addEventListener("error", () => {
      events.close();
      clearStreamedText(id);
      void queryClient.invalidateQueries({ queryKey }, { cancelRefetch: false });
      timer = setTimeout(connect, reconnectDelayMs);
    });
  }
  connect();
  return () => {
    clearTimeout(timer);
    events.close();
    clearStreamedText(id);
  };
}

/** Merges update, which is a delta or a complete later timeline, into the cached timeline. */
function mergeTimeline(update: Timeline): Timeline {
  const cached = queryClient.getQueryData<Timeline>(["timeline", update.id]);
  if (!cached) return update;
  if (cached.revision > update.revision) return cached;
  if (cached.approvals.length !== update.approvals.length)
    void queryClient.invalidateQueries({ queryKey: ["approvals"] });
  return {
    ...update,
    input: update.input ?? cached.input,
    steps: mergeByKey(cached.steps, update.steps, (s) => [s.node, s.kind, s.turn, s.server]),
    calls: mergeByKey(cached.calls, update.calls, (c) => [c.node, c.turn, c.position]),
  };
}

function mergeByKey<T>(cached: T[], changed: T[], getIdentity: (item: T) => unknown[]): T[] {
  return [...new Map([...cached, ...changed].map((item) => [JSON.stringify(getIdentity(item)), item])).values()];
}

function subscribeToVisibility(notify: () => void) {
  document.addEventListener("visibilitychange", notify);
  return () => document.removeEventListener("visibilitychange", notify);
}

const usePageVisible = () => useSyncExternalStore(subscribeToVisibility, () => !document.hidden);
