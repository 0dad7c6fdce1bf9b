import { CircleAlert, CircleCheck, Info, Sparkles, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Remedy } from "../api/model";
import { capitalize } from "../text/format";
import { formatRemedy } from "../text/remedy";
import type { Tone } from "./Badge";

export const toneIcons = {
  plain: Info,
  info: Info,
  accent: Sparkles,
  good: CircleCheck,
  warn: TriangleAlert,
  bad: CircleAlert,
};

export function Notice({ tone = "info", action, children }: { tone?: Tone; action?: ReactNode; children: ReactNode }) {
  const Icon = toneIcons[tone];
  return (
    <div className="notice" data-tone={tone} role={tone === "bad" ? "alert" : "status"}>
      <Icon />
      <div className="grow prose">{children}</div>
      {action}
    </div>
  );
}

export function Warnings({ messages, remedies = [] }: { messages: string[] | undefined; remedies?: Remedy[] }) {
  if (!messages?.length) return null;
  const remedyLines = remedies.map(formatRemedy).filter(Boolean).map(capitalize);
  return <Notice tone="warn">{[...messages, ...remedyLines].join("\n")}</Notice>;
}
