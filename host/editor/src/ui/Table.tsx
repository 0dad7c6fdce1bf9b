import type { CSSProperties, ReactNode } from "react";
import { VirtualList } from "./VirtualList";

export interface Column<T> {
  title: string;
  /** A track of a CSS grid. */
  width?: string;
  /** Set on the two columns that are displayed on mobile viewports. */
  showOnMobile?: boolean;
  cell: (row: T) => ReactNode;
}

interface Props<T> {
  label: string;
  columns: Column<T>[];
  rows: T[];
  getKey: (row: T) => string;
  empty?: ReactNode;
  onEndReached?: () => void;
}

const headerHeight = 40;
const rowHeight = 52;

export function Table<T>({ label, columns, rows, getKey, empty, onEndReached }: Props<T>) {
  if (rows.length === 0) return <div className="card">{empty}</div>;
  const style = {
    minHeight: headerHeight + Math.min(rows.length, 5) * rowHeight,
    "--columns": columns.map((c) => c.width ?? "minmax(0, 1fr)").join(" "),
  } as CSSProperties;
  const renderCells = (role: string, content: (column: Column<T>) => ReactNode) =>
    columns.map((c) => (
      <div key={c.title} role={role} className={c.showOnMobile ? "essential" : undefined}>
        {content(c)}
      </div>
    ));
  return (
    <div className="card table" role="table" aria-label={label} aria-rowcount={rows.length + 1} style={style}>
      <div className="table-head" role="row">
        {renderCells("columnheader", (c) => c.title)}
      </div>
      <VirtualList items={rows} getKey={getKey} rowHeight={rowHeight} role="rowgroup" onEndReached={onEndReached}>
        {(row, i) => (
          <div className="table-row" role="row" aria-rowindex={i + 2}>
            {renderCells("cell", (c) => c.cell(row))}
          </div>
        )}
      </VirtualList>
    </div>
  );
}
