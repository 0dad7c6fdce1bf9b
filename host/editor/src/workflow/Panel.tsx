import { X } from "lucide-react";
import { type ComponentProps, type ReactNode, useLayoutEffect, useRef } from "react";
import { Tile } from "../ui/Badge";
import { IconButton } from "../ui/Button";

interface Props {
  title: string;
  summary?: string;
  tile: ComponentProps<typeof Tile>;
  actions?: ReactNode;
  hidden?: boolean;
  /** Keeps focus on the canvas, so that its shortcuts still move and delete the node. */
  preserveFocus?: boolean;
  onClose: () => void;
  children: ReactNode;
}

/** The side panel layout. The nokey class stops the canvas from handling the panel's key events. */
export function Panel({ title, summary, tile, actions, hidden, preserveFocus, onClose, children }: Props) {
  const ref = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (hidden) return;
    const [panel, opener] = [ref.current, document.activeElement as HTMLElement | null];
    // React restores focus at the end of a commit, so both focus changes are deferred to a microtask.
    if (!preserveFocus) queueMicrotask(() => panel?.focus());
    return () => {
      if (panel?.contains(document.activeElement))
        queueMicrotask(() => {
          const { activeElement, body } = document;
          if (activeElement === body || activeElement?.closest("[hidden]")) opener?.focus();
        });
    };
  }, [hidden, preserveFocus]);
  return (
    <aside ref={ref} tabIndex={-1} className="panel nokey" aria-label={title} hidden={hidden}>
      <header className="row">
        <Tile {...tile} />
        <div className="grow">
          <h2 className="clip">{title}</h2>
          <p className="muted small clip">{summary}</p>
        </div>
        {actions}
        <IconButton label="Close the panel" icon={X} onClick={onClose} />
      </header>
      {children}
    </aside>
  );
}
