import { Ban, Hand, Play } from "lucide-react";
import type { SurveyedTool } from "../api/model";
import { Badge } from "../ui/Badge";

export function EffectBadges({ tool }: { tool: { effect?: string; canDelete?: boolean; writeReason?: string } }) {
  if (!tool.effect) return null;
  return (
    <>
      <Badge tone={tool.effect === "read" ? "info" : "accent"} title={tool.writeReason}>
        {tool.effect}
      </Badge>
      {tool.canDelete && <Badge tone="bad">can delete</Badge>}
    </>
  );
}

export function VerdictBadge({ tool: { verdict, note } }: { tool: SurveyedTool }) {
  if (verdict === "runs")
    return (
      <Badge tone="good" icon={Play} title={note}>
        runs
      </Badge>
    );
  if (verdict === "asks")
    return (
      <Badge tone="warn" icon={Hand} title={note}>
        asks
      </Badge>
    );
  return (
    <Badge tone={verdict === "refused" ? "bad" : "plain"} icon={Ban} title={note}>
      {verdict}
    </Badge>
  );
}
