import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

export type Tone = "plain" | "accent" | "good" | "warn" | "bad" | "info";

interface Props {
  tone?: Tone;
  icon?: LucideIcon;
  title?: string;
  children: ReactNode;
}

export function Badge({ tone = "plain", icon: Icon, title, children }: Props) {
  return (
    <span className="badge" data-tone={tone} title={title}>
      {Icon && <Icon className={Icon === LoaderCircle ? "spin" : undefined} />}
      {children}
    </span>
  );
}

export function Tile({ tone = "accent", icon: Icon }: { tone?: Tone; icon: LucideIcon }) {
  return (
    <span className="tile" data-tone={tone}>
      <Icon />
    </span>
  );
}
