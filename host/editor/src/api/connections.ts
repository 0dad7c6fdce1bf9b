import { useQuery } from "@tanstack/react-query";
import { api, buildNameParams } from "./client";
import type { Api } from "./model";
import { usePermission } from "./session";

export const useCanSeeConnections = () =>
  usePermission("connections.manage", "workflows.edit", "servers.create", "servers.update");

export const useConnections = () =>
  useQuery({
    queryKey: ["connections"],
    queryFn: () => api.get("/api/v1/connections"),
    enabled: useCanSeeConnections(),
  });

export const fetchConnection = (name: string) => api.get("/api/v1/connections/{name}", buildNameParams(name));
export const addConnection = (body: Api["NewConnection"]) => api.post("/api/v1/connections", { body });
export const updateConnection = (name: string, body: Api["ConnectionChange"]) =>
  api.patch("/api/v1/connections/{name}", { ...buildNameParams(name), body });
export const deleteConnection = (name: string) => api.delete("/api/v1/connections/{name}", buildNameParams(name));
export const beginSignIn = (name: string) => api.post("/api/v1/connections/{name}/sign-in", buildNameParams(name));
