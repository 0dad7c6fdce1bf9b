import { ChevronLeft } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

interface Props {
  title: string;
  summary?: ReactNode;
  badges?: ReactNode;
  back?: [to: string, label: string];
  actions?: ReactNode;
  /** A narrow page scrolls as a whole; otherwise a table fills the remaining height. */
  narrow?: boolean;
  children: ReactNode;
}

export function Page({ title, summary, badges, back, actions, narrow, children }: Props) {
  return (
    <div className={narrow ? "page narrow" : "page"}>
      <title>{`${title} · mcpblock`}</title>
      <header>
        {back && (
          <Link className="back" to={back[0]}>
            <ChevronLeft />
            {back[1]}
          </Link>
        )}
        <div className="row wrap">
          <div className="page-title">
            <div className="row wrap">
              <h1 className="prose">{title}</h1>
              {badges}
            </div>
            {summary && <p className="muted">{summary}</p>}
          </div>
          {actions}
        </div>
      </header>
      {children}
    </div>
  );
}
