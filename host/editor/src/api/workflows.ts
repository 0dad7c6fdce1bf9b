import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { pageSize, staticQueryOptions, usePagedQuery } from "./cache";
import { api, buildNameParams } from "./client";
import type { Api, Catalog, Workflow } from "./model";

export function useCatalog() {
  return useQuery({
    queryKey: ["specs"],
    staleTime: "static",
    queryFn: async (): Promise<Catalog> => {
      const { nodes, blocks, triggers, traits } = await api.get("/api/v1/specs");
      return { nodes: [...nodes.map((spec) => ({ ...spec, ...traits[spec.type] })), ...blocks], triggers };
    },
  });
}

export const useWorkflows = () =>
  usePagedQuery(
    ["workflows"],
    (cursor) => api.get("/api/v1/workflows", { params: { query: { cursor, limit: pageSize } } }),
    30_000,
  );

export const fetchWorkflow = (name: string, version?: number) =>
  api.get("/api/v1/workflows/{name}", { params: { path: { name }, query: { version } } });

// Nothing is cached, or an editor could open on a version that is no longer the latest.
export const useWorkflow = (name: string, enabled: boolean) =>
  useQuery({
    queryKey: ["workflow", name],
    queryFn: () => fetchWorkflow(name),
    enabled,
    gcTime: 0,
    refetchInterval: 15_000,
  });

export const useVersions = (name: string) =>
  useQuery({
    queryKey: ["versions", name],
    queryFn: () => api.get("/api/v1/workflows/{name}/versions", buildNameParams(name)),
  });

export const useSchedules = (name: string) =>
  useQuery({
    queryKey: ["schedules", name],
    queryFn: () => api.get("/api/v1/workflows/{name}/schedules", buildNameParams(name)),
    refetchInterval: 3_000,
  });

export const saveWorkflow = (body: Api["WorkflowDraft"]) => api.post("/api/v1/workflows", { body });
export const deleteWorkflow = (name: string) => api.delete("/api/v1/workflows/{name}", buildNameParams(name));
export const enableWorkflow = (name: string, version: number, env: string) =>
  api.post("/api/v1/workflows/{name}/enable", { ...buildNameParams(name), body: { version, env } });
export const disableWorkflow = (name: string) => api.post("/api/v1/workflows/{name}/disable", buildNameParams(name));
export const rotateWebhook = (name: string, trigger: string) =>
  api.post("/api/v1/workflows/{name}/triggers/{trigger}/secret", { params: { path: { name, trigger } } });

export const parseWorkflow = (source: string) => api.post("/api/v1/definitions/parse", { body: { source } });
export const convertN8n = (source: string) => api.post("/api/v1/definitions/n8n", { body: { source } });
export const validateWorkflow = async (workflow: Workflow) =>
  (await api.post("/api/v1/definitions/check", { body: { workflow } })).diagnostics;

// Query keys are serialized first, because the default hash would sort the keys of params and unwrap raw numbers.
export const useValidation = (workflow: Workflow) =>
  useQuery({
    ...staticQueryOptions,
    queryKey: ["check", JSON.stringify(workflow)],
    queryFn: () => validateWorkflow(workflow),
    placeholderData: keepPreviousData,
  });

export const useYaml = (body: Api["FormatRequest"]) =>
  useQuery({
    ...staticQueryOptions,
    queryKey: ["yaml", JSON.stringify(body)],
    queryFn: async () => (await api.post("/api/v1/definitions/format", { body })).source,
  });

/** During a refetch, the previous survey is used as placeholder data only if target is unchanged. */
export function useSurvey(target: string, block: Api["BlockParams"], env: string, enabled: boolean) {
  return useQuery({
    ...staticQueryOptions,
    queryKey: ["survey", target, JSON.stringify(block), env],
    queryFn: ({ signal }) => api.post("/api/v1/blocks/survey", { body: { ...block, env }, signal }),
    enabled,
    placeholderData: (previous, query) => (query?.queryKey[1] === target ? previous : undefined),
  });
}
