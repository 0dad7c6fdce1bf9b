import {
  Blocks,
  Bot,
  Braces,
  CalendarClock,
  type LucideIcon,
  MousePointerClick,
  Split,
  Webhook,
  Wrench,
  Zap,
} from "lucide-react";
import type { Catalog, Spec, WorkflowNode } from "../api/model";
import type { Tone } from "../ui/Badge";
import type { ItemRef } from "./graph";

export function findSpec(catalog: Catalog, list: ItemRef["list"], type: string): Spec | undefined {
  return catalog[list].find((spec) => spec.type === type);
}

export function findNodeSpec(catalog: Catalog, node: WorkflowNode): Spec | undefined {
  return findSpec(catalog, "nodes", node.type);
}

// The bundle has only these icons. A node with any other gets the default.
const nodeIcons = new Map([
  ["bot", Bot],
  ["wrench", Wrench],
  ["split", Split],
  ["braces", Braces],
]);

const triggerIcons = new Map([
  ["manual", MousePointerClick],
  ["webhook", Webhook],
  ["cron", CalendarClock],
]);

export function getTileProps(list: ItemRef["list"], spec: Spec | undefined): { icon: LucideIcon; tone: Tone } {
  if (list === "triggers") return { icon: triggerIcons.get(spec?.type ?? "") ?? Zap, tone: "warn" };
  return { icon: nodeIcons.get(spec?.icon ?? "") ?? Blocks, tone: !spec ? "plain" : spec.subBlock ? "good" : "accent" };
}
