import type { ReactNode } from "react";

/** The layout of unauthenticated pages. */
export function AuthLayout({ title, summary, children }: { title: string; summary?: string; children?: ReactNode }) {
  return (
    <main className="gate">
      <div className="card stack">
        <span className="brand">
          <img src="/favicon.svg" alt="" width={28} height={28} />
          mcpblock
        </span>
        <div>
          <h1>{title}</h1>
          {summary && <p className="muted">{summary}</p>}
        </div>
        {children}
      </div>
    </main>
  );
}
