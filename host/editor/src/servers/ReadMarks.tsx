import { useState } from "react";
import { useAction } from "../api/action";
import type { Api, ServerDetail } from "../api/model";
import { markToolsRead, unmarkToolsRead } from "../api/servers";
import { matchesQuery, pluralize } from "../text/format";
import { formatJson } from "../text/json";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { EscapedText } from "../ui/Code";
import { Dialog } from "../ui/Dialog";
import { Diff } from "../ui/Diff";
import { SearchBox, Select, toggleItem } from "../ui/fields";
import { Form } from "../ui/Form";
import { Notice } from "../ui/Notice";
import { showToast } from "../ui/toast";
import { VirtualList } from "../ui/VirtualList";

type ServerTool = Api["ServerTool"];

const hasCurrentMark = (tool: ServerTool) => tool.readMark?.lost === false;

/** Reports whether tool is a write only because it has no current read mark. */
export const needsReadMark = (tool: ServerTool) => tool.markable === true && !hasCurrentMark(tool);

export function ReadMarkBadge({ tool: { readMark, markable } }: { tool: ServerTool }) {
  if (readMark?.lost)
    return (
      <Badge tone="warn" title="Its definition has changed since it was marked as a read.">
        read mark lost
      </Badge>
    );
  if (readMark) return <Badge title={`Marked as a read by ${readMark.markedBy}.`}>marked</Badge>;
  return markable ? <Badge title="It counts as a write until it is marked as a read.">unannotated</Badge> : null;
}

const views = {
  unmarked: { label: "Not marked", includes: needsReadMark },
  lost: { label: "Mark lost", includes: (tool: ServerTool) => needsReadMark(tool) && tool.readMark !== undefined },
  marked: { label: "Marked", includes: (tool: ServerTool) => tool.readMark !== undefined },
};
type View = keyof typeof views;

/** Selects many of a server's tools, and marks them as reads after one confirmation, or unmarks them. */
export function ReadMarksDialog({ server, onClose }: { server: ServerDetail; onClose: () => void }) {
  // Snapshot the list with its digest, so that a definition that changes during the review is never marked.
  const [{ tools, digest = "" }] = useState(server);
  const [view, setView] = useState<View>(tools.some(needsReadMark) ? "unmarked" : "marked");
  const [query, setQuery] = useState("");
  const [selectedNames, setSelectedNames] = useState<string[]>([]);
  const [isConfirming, setConfirming] = useState(false);
  const isUnmarking = view === "marked";
  const selected = new Set(selectedNames);
  const countLabel = pluralize(selected.size, "tool");
  const rows = tools.filter((tool) => views[view].includes(tool) && matchesQuery(query, tool.name, tool.description));
  const save = useAction(
    () =>
      isUnmarking
        ? unmarkToolsRead(server.name, { tools: selectedNames })
        : markToolsRead(server.name, { tools: selectedNames, digest }),
    () => {
      showToast(isUnmarking ? `Unmarked ${countLabel}.` : `Marked ${countLabel} as read-only.`);
      onClose();
    },
    isUnmarking ? "toast" : undefined,
  );

  if (isConfirming)
    return (
      <Dialog key="confirm" title={`Mark ${countLabel} as read-only?`} wide onClose={onClose}>
        <Form
          action={save}
          buttons={
            <>
              <Button onClick={() => setConfirming(false)}>Back</Button>
              <Button type="submit" variant="primary" busy={save.isPending}>
                Mark {countLabel}
              </Button>
            </>
          }
        >
          <Notice tone="warn">
            A read runs without approval in protected environments, and may be sent again after a crash. A tool loses
            its mark if its definition changes.
          </Notice>
          {tools
            .filter((tool) => selected.has(tool.name))
            .map((tool) => (
              <ReviewedTool key={tool.name} tool={tool} />
            ))}
        </Form>
      </Dialog>
    );

  return (
    <Dialog key="select" title="Read marks" wide onClose={onClose}>
      <p className="muted">A tool that its server does not annotate counts as a write. Mark those that only read.</p>
      <div className="checklist">
        <div className="row wrap">
          <div className="grow">
            <SearchBox label="Filter tools" value={query} onChange={setQuery} />
          </div>
          <Select
            aria-label="Show"
            value={view}
            options={Object.entries(views).map(([value, { label }]) => ({ value, label }))}
            onChange={(value) => {
              setView(value as View);
              setSelectedNames([]);
            }}
          />
          <button
            type="button"
            className="link"
            onClick={() => setSelectedNames([...selected.union(new Set(rows.map((tool) => tool.name)))])}
          >
            {query ? "All found" : "All"}
          </button>
          <button type="button" className="link" onClick={() => setSelectedNames([])}>
            None
          </button>
        </div>
        <VirtualList items={rows} getKey={(tool) => tool.name} rowHeight={50}>
          {(tool) => (
            <label className="checklist-row">
              <input
                type="checkbox"
                aria-label={tool.name}
                checked={selected.has(tool.name)}
                onChange={() => setSelectedNames(toggleItem(selectedNames, tool.name))}
              />
              <span className="grow">
                <span className="row">
                  <code className="grow clip">
                    <EscapedText>{tool.name}</EscapedText>
                  </code>
                  {tool.readMark && <ReadMarkBadge tool={tool} />}
                </span>
                <span className="checklist-about clip" title={tool.description}>
                  {tool.description}
                </span>
              </span>
            </label>
          )}
        </VirtualList>
        <p className="muted small">
          {pluralize(rows.length, "tool")} shown, {selected.size.toLocaleString("en")} selected.
        </p>
      </div>
      <div className="actions">
        <Button onClick={onClose}>Cancel</Button>
        <Button
          variant="primary"
          disabled={selected.size === 0}
          busy={save.isPending}
          onClick={() => (isUnmarking ? save.mutate() : setConfirming(true))}
        >
          {isUnmarking ? "Unmark" : "Review"} {countLabel}
        </Button>
      </div>
    </Dialog>
  );
}

/** Displays a tool's whole description or, if it lost its mark, what has changed. */
function ReviewedTool({ tool }: { tool: ServerTool }) {
  const formatDefinition = ({ title, description, inputSchema, outputSchema, annotations }: Api["Tool"]) =>
    formatJson({ title, description, inputSchema, outputSchema, annotations });
  const previous = tool.readMark?.definition;
  return (
    <section aria-label={tool.name}>
      <h3 className="mono prose">
        <EscapedText>{tool.name}</EscapedText>
      </h3>
      {previous ? (
        <Diff before={formatDefinition(previous)} after={formatDefinition(tool)} />
      ) : (
        <p className="muted small prose">
          <EscapedText>{tool.description}</EscapedText>
        </p>
      )}
    </section>
  );
}
