import { useQuery } from "@tanstack/react-query";
import { createContext, use } from "react";
import { sessionKey } from "./cache";
import { api } from "./client";
import type { Api, Permission } from "./model";

export const ActorContext = createContext<Api["Actor"]>({ user: "", role: "", permissions: [] });

export const useActor = () => use(ActorContext);

/** Reports whether the user has any permission in anyOf. This only controls the UI; the server enforces access. */
export function usePermission(...anyOf: Permission[]): boolean {
  const { permissions } = useActor();
  return anyOf.some((permission) => permissions.includes(permission));
}

export const useSession = () => useQuery({ queryKey: sessionKey, queryFn: () => api.get("/api/v1/session") });

export const logIn = (body: Api["LoginRequest"]) => api.post("/api/v1/session", { body });
export const logOut = () => api.delete("/api/v1/session");
export const setUp = (body: Api["SetupRequest"]) => api.post("/api/v1/session/setup", { body });
export const changePassword = (body: Api["PasswordChange"]) => api.put("/api/v1/me/password", { body });
