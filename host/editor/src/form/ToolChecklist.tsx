import { type ReactNode, useState } from "react";
import type { Remedy } from "../api/model";
import { appendRemedy } from "../text/remedy";
import { pluralize, matchesQuery } from "../text/format";
import { Badge } from "../ui/Badge";
import { EscapedText } from "../ui/Code";
import { SearchBox, toggleItem } from "../ui/fields";
import { VirtualList } from "../ui/VirtualList";

interface ChecklistTool {
  name: string;
  description: string;
  note?: string;
  remedy?: Remedy;
}

interface Props<T> {
  tools: T[];
  /** Undefined when all tools are offered and no checkboxes are rendered. */
  checkedNames: string[] | undefined;
  /** If true, checkedNames is a deny-list. */
  inverted?: boolean;
  note?: string;
  /** Reports whether the "All" button skips tool. */
  isExcludedFromSelectAll?: (tool: T) => boolean;
  renderBadges: (tool: T) => ReactNode;
  onChange: (checkedNames: string[]) => void;
  onStartSelection?: () => void;
}

const getToolDescription = (tool?: ChecklistTool) =>
  tool?.note ? appendRemedy(tool.note, tool.remedy) : tool?.description;

export function ToolChecklist<T extends ChecklistTool>({
  tools,
  checkedNames,
  inverted = false,
  note,
  isExcludedFromSelectAll,
  renderBadges,
  onChange,
  onStartSelection,
}: Props<T>) {
  const [query, setQuery] = useState("");
  const selected = new Set(checkedNames);
  const missingNames = [...selected.difference(new Set(tools.map((tool) => tool.name)))];
  const rows = [
    ...missingNames.map((name) => ({ name, tool: undefined })),
    ...tools.map((tool) => ({ name: tool.name, tool })),
  ].filter(({ name, tool }) => matchesQuery(query, name, tool?.description));
  const visibleNames = new Set(rows.map((row) => row.name));
  const selectAllNames = new Set(
    rows.filter(({ tool }) => !tool || !isExcludedFromSelectAll?.(tool)).map((row) => row.name),
  );
  const isOffered = (name: string) => !checkedNames || selected.has(name) !== inverted;
  return (
    <div className="checklist">
      <div className="row">
        <div className="grow">
          <SearchBox label="Search tools" value={query} onChange={setQuery} />
        </div>
        {checkedNames ? (
          <>
            <button type="button" className="link" onClick={() => onChange([...selected.union(selectAllNames)])}>
              {query ? "All found" : "All"}
            </button>
            <button type="button" className="link" onClick={() => onChange([...selected.difference(visibleNames)])}>
              None
            </button>
          </>
        ) : (
          <button type="button" className="link" onClick={onStartSelection}>
            Choose tools
          </button>
        )}
      </div>
      <VirtualList items={rows} getKey={(row) => row.name} rowHeight={50}>
        {({ name, tool }) => (
          <label className="checklist-row" data-offered={isOffered(name)}>
            {checkedNames && (
              <input
                type="checkbox"
                aria-label={name}
                checked={selected.has(name)}
                onChange={() => onChange(toggleItem(checkedNames, name))}
              />
            )}
            <span className="grow">
              <span className="row">
                <code className="grow clip" title={name}>
                  <EscapedText>{name}</EscapedText>
                </code>
                {tool ? renderBadges(tool) : <Badge tone="bad">not on the server</Badge>}
              </span>
              <span className="checklist-about clip" title={getToolDescription(tool)}>
                {getToolDescription(tool)}
              </span>
            </span>
          </label>
        )}
      </VirtualList>
      {rows.length === 0 && <p className="muted">{query ? "No tool matches." : "The server has no tools."}</p>}
      <p className="muted small">
        {tools.filter((tool) => isOffered(tool.name)).length.toLocaleString("en")} of {pluralize(tools.length, "tool")}{" "}
        chosen. {inverted && "Ticked tools are left out. "}
        {note}
      </p>
    </div>
  );
}
