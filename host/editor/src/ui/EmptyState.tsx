import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Tile, type Tone } from "./Badge";

interface Props {
  icon: LucideIcon;
  tone?: Tone;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function EmptyState({ icon, tone, title, action, children }: Props) {
  return (
    <div className="empty">
      <Tile icon={icon} tone={tone} />
      <h2>{title}</h2>
      {children && <p className="prose">{children}</p>}
      {action}
    </div>
  );
}

export function Loading() {
  return (
    <output className="loading">
      <LoaderCircle className="spin" /> Loading…
    </output>
  );
}
