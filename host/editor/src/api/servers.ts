import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { staticQueryOptions } from "./cache";
import { api, buildNameParams } from "./client";
import type { Api, ServerDraft, ServerSummary } from "./model";
import { usePermission } from "./session";

/** Reports whether the server's state is about to change, in which case it is polled more often. */
const isTransitioning = (s: ServerSummary) =>
  s.state === "starting" || (s.status !== "inactive" && (!s.checked || s.state === "stopped"));
const getPollInterval = (servers: ServerSummary[] = []) => (servers.some(isTransitioning) ? 1500 : 10_000);

export const useServers = () =>
  useQuery({
    queryKey: ["servers"],
    queryFn: () => api.get("/api/v1/servers"),
    enabled: usePermission("servers.view"),
    refetchInterval: ({ state }) => getPollInterval(state.data),
  });

export function useServer(name: string) {
  return useQuery({
    queryKey: ["server", name],
    queryFn: () => api.get("/api/v1/servers/{name}", buildNameParams(name)),
    refetchInterval: ({ state }) => getPollInterval(state.data && [state.data]),
    gcTime: 0,
  });
}

export const usePresets = () =>
  useQuery({ queryKey: ["presets"], queryFn: () => api.get("/api/v1/presets"), staleTime: "static" });

export const addServer = (body: ServerDraft) => api.post("/api/v1/servers", { body });
export const editServer = (name: string, body: Api["ServerChange"]) =>
  api.patch("/api/v1/servers/{name}", { ...buildNameParams(name), body });
export const deleteServer = (name: string) => api.delete("/api/v1/servers/{name}", buildNameParams(name));
export const setServerEnabled = (name: string, enabled: boolean) =>
  api.post(`/api/v1/servers/{name}/${enabled ? "enable" : "disable"}`, buildNameParams(name));

export const testServer = (name: string) => api.post("/api/v1/servers/{name}/test", buildNameParams(name));
export const testDraft = (body: ServerDraft) => api.post("/api/v1/server-drafts/test", { body });
export const testChange = (name: string, body: Api["ServerChange"]) =>
  api.post("/api/v1/servers/{name}/test-change", { ...buildNameParams(name), body });
export const previewSnippet = (body: Api["Snippet"]) => api.post("/api/v1/snippets/preview", { body });

export const pinServer = (name: string, body: Api["Review"]) =>
  api.post("/api/v1/servers/{name}/pin", { ...buildNameParams(name), body });
export const acceptChanges = (name: string, body: Api["Review"]) =>
  api.post("/api/v1/servers/{name}/accept", { ...buildNameParams(name), body });
export const unpinServer = (name: string) => api.post("/api/v1/servers/{name}/unpin", buildNameParams(name));

export const markToolsRead = (name: string, body: Api["MarkReadRequest"]) =>
  api.post("/api/v1/servers/{name}/mark-read", { ...buildNameParams(name), body });
export const unmarkToolsRead = (name: string, body: Api["UnmarkReadRequest"]) =>
  api.post("/api/v1/servers/{name}/unmark-read", { ...buildNameParams(name), body });

export function usePrefix(name: string) {
  return useQuery({
    ...staticQueryOptions,
    queryKey: ["prefix", name],
    queryFn: async () => (await api.get("/api/v1/prefix", { params: { query: { name } } })).prefix,
    enabled: name !== "",
    placeholderData: keepPreviousData,
  });
}
