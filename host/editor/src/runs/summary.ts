import type { Api, Run } from "../api/model";
import { formatDuration } from "../text/format";

export function formatRunDuration({ started, ended }: Run): string | undefined {
  return ended && formatDuration((Date.parse(ended) - Date.parse(started)) * 1e6);
}

export function formatInitiator({ trigger, user }: Run): string {
  return trigger ? `${trigger}, as ${user}` : user;
}

const formatTokens = (tokens: number): string => tokens.toLocaleString("en");

export function formatUsage({ inputTokens, cachedInputTokens, outputTokens, reasoningTokens }: Api["Usage"]): string {
  const cached = cachedInputTokens > 0 ? ` (${formatTokens(cachedInputTokens)} cached)` : "";
  const reasoning = reasoningTokens > 0 ? ` (${formatTokens(reasoningTokens)} reasoning)` : "";
  return `${formatTokens(inputTokens)} tokens in${cached}, ${formatTokens(outputTokens)} out${reasoning}`;
}
