import { useQuery } from "@tanstack/react-query";
import { api } from "./client";
import type { Api } from "./model";

export const useSettings = () => useQuery({ queryKey: ["settings"], queryFn: () => api.get("/api/v1/settings") });
export const updateSettings = (body: Api["SettingsChange"]) => api.patch("/api/v1/settings", { body });
export const usePlugins = () => useQuery({ queryKey: ["plugins"], queryFn: () => api.get("/api/v1/plugins") });
