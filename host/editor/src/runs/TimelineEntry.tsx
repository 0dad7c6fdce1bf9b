import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

interface Props {
  icon: LucideIcon;
  title: ReactNode;
  aside?: string;
  children?: ReactNode;
}

export function TimelineEntry({ icon: Icon, title, aside, children }: Props) {
  return (
    <li className="stack tight">
      <span className="timeline-mark">
        <Icon className={Icon === LoaderCircle ? "spin" : undefined} />
      </span>
      <div className="row">
        <span className="grow clip">{title}</span>
        <span className="muted small">{aside}</span>
      </div>
      {children}
    </li>
  );
}

export function TurnTitle({ node, turn }: { node: string; turn: number | undefined }) {
  return (
    <>
      <strong>{node}</strong>, turn {turn}
    </>
  );
}
