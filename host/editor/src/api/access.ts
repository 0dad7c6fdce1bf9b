import { useQuery } from "@tanstack/react-query";
import { api, buildIdParams, buildNameParams } from "./client";
import type { Api } from "./model";
import { usePermission } from "./session";

export const useUsers = () =>
  useQuery({ queryKey: ["users"], queryFn: () => api.get("/api/v1/users"), enabled: usePermission("administer") });
export const addUser = (body: Api["NewUser"]) => api.post("/api/v1/users", { body });
export const updateUser = (name: string, body: Api["UserChange"]) =>
  api.patch("/api/v1/users/{name}", { ...buildNameParams(name), body });
export const deleteUser = (name: string) => api.delete("/api/v1/users/{name}", buildNameParams(name));

export const useRoles = () =>
  useQuery({
    queryKey: ["roles"],
    queryFn: () => api.get("/api/v1/roles"),
    enabled: usePermission("administer", "connections.manage", "servers.create", "servers.update"),
  });
export const setRole = (name: string, body: Api["RoleRights"]) =>
  api.put("/api/v1/roles/{name}", { ...buildNameParams(name), body });
export const deleteRole = (name: string) => api.delete("/api/v1/roles/{name}", buildNameParams(name));

export const useTokens = () => useQuery({ queryKey: ["tokens"], queryFn: () => api.get("/api/v1/tokens") });
export const createToken = (body: Api["NewToken"]) => api.post("/api/v1/tokens", { body });
export const revokeToken = (id: string) => api.delete("/api/v1/tokens/{id}", buildIdParams(id));

export const useEnvironments = () =>
  useQuery({ queryKey: ["environments"], queryFn: () => api.get("/api/v1/environments") });
export const setEnvironment = (name: string, body: Api["EnvironmentRules"]) =>
  api.put("/api/v1/environments/{name}", { ...buildNameParams(name), body });
export const deleteEnvironment = (name: string) => api.delete("/api/v1/environments/{name}", buildNameParams(name));

export const useOrigins = () => useQuery({ queryKey: ["origins"], queryFn: () => api.get("/api/v1/origins") });
export const allowOrigin = (origin: string) => api.post("/api/v1/origins", { body: { origin } });
export const denyOrigin = (origin: string) => api.delete("/api/v1/origins/{origin}", { params: { path: { origin } } });
