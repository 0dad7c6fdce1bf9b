import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";

interface Props {
  title: ReactNode;
  /** Expands the section when it becomes true. Only the user collapses it. */
  autoOpen?: boolean;
  children: ReactNode;
}

/** Collapsed children are not rendered, which keeps long lists fast. */
export function Collapsible({ title, autoOpen = false, children }: Props) {
  const [open, setOpen] = useState(autoOpen);
  const [previousAutoOpen, setPreviousAutoOpen] = useState(autoOpen);
  if (autoOpen !== previousAutoOpen) {
    setPreviousAutoOpen(autoOpen);
    if (autoOpen) setOpen(true);
  }
  return (
    <details
      className="fold"
      open={open}
      onToggle={(event) => event.target === event.currentTarget && setOpen(event.currentTarget.open)}
    >
      <summary>
        <ChevronRight />
        {title}
      </summary>
      {open && <div className="stack">{children}</div>}
    </details>
  );
}
