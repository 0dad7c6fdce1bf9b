import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useEffect, useRef } from "react";

interface Props<T> {
  items: T[];
  getKey: (item: T) => string;
  /** Estimated height in pixels; each row is measured after it renders. */
  rowHeight: number;
  className?: string;
  role?: string;
  /** Called when the last rows come into view. */
  onEndReached?: () => void;
  children: (item: T, index: number) => ReactNode;
}

/** A scrolling list that renders only the rows in view. */
export function VirtualList<T>({ items, getKey, rowHeight, className = "", role, onEndReached, children }: Props<T>) {
  const scrollContainer = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: items.length,
    getScrollElement: () => scrollContainer.current,
    estimateSize: () => rowHeight,
    getItemKey: (i) => getKey(items[i] as T),
    overscan: 8,
    useFlushSync: false,
  });
  const rows = virtualizer.getVirtualItems();
  const atEnd = rows.at(-1)?.index === items.length - 1;
  useEffect(() => {
    if (atEnd) onEndReached?.();
  }, [atEnd, onEndReached]);
  return (
    <div ref={scrollContainer} className={`window ${className}`} role={role}>
      <div className="window-track" style={{ height: virtualizer.getTotalSize() }}>
        {rows.map(({ key, index, start }) => (
          <div
            key={key}
            ref={virtualizer.measureElement}
            data-index={index}
            className="window-item"
            style={{ translate: `0 ${start}px` }}
          >
            {children(items[index] as T, index)}
          </div>
        ))}
      </div>
    </div>
  );
}
