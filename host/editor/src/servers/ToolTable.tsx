import { Wrench } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Api } from "../api/model";
import { matchesQuery } from "../text/format";
import { Code, EscapedText, JsonCode } from "../ui/Code";
import { Dialog } from "../ui/Dialog";
import { EmptyState } from "../ui/EmptyState";
import { SearchBox } from "../ui/fields";
import { Labelled } from "../ui/Labelled";
import { type Column, Table } from "../ui/Table";

interface Props<T> {
  tools: T[];
  /** Rendered next to the search box. */
  aside?: ReactNode;
  renderBadges: (tool: T) => ReactNode;
  /** Renders additional content in the dialog for tool. */
  renderDetails?: (tool: T) => ReactNode;
}

/** A searchable table of tools, with a dialog that displays each tool's schemas. */
export function ToolTable<T extends Api["Tool"]>({ tools, aside, renderBadges, renderDetails }: Props<T>) {
  const [query, setQuery] = useState("");
  const [selectedName, setSelectedName] = useState<string>();
  const selected = tools.find((tool) => tool.name === selectedName);
  const columns: Column<T>[] = [
    {
      title: "Tool",
      showOnMobile: true,
      cell: (tool) => (
        <>
          <button type="button" className="row-link clip mono" onClick={() => setSelectedName(tool.name)}>
            <EscapedText>{tool.name}</EscapedText>
          </button>
          <div className="muted small clip">{tool.description}</div>
        </>
      ),
    },
    {
      title: "",
      width: "auto",
      showOnMobile: true,
      cell: (tool) => <div className="row end">{renderBadges(tool)}</div>,
    },
  ];
  return (
    <>
      <div className="row wrap">
        <SearchBox label="Search tools" value={query} onChange={setQuery} />
        {aside}
      </div>
      <Table
        label="Tools"
        columns={columns}
        rows={tools.filter((tool) => matchesQuery(query, tool.name, tool.description))}
        getKey={(tool) => tool.name}
        empty={<EmptyState icon={Wrench} title={query ? "No tool matches" : "No tools"} />}
      />
      {selected && (
        <Dialog title={selected.name} wide onClose={() => setSelectedName(undefined)}>
          <div className="row">{renderBadges(selected)}</div>
          {selected.description && (
            <Labelled label="Description">
              <Code exact>{selected.description}</Code>
            </Labelled>
          )}
          <Labelled label="Input schema">
            <JsonCode value={selected.inputSchema} />
          </Labelled>
          {selected.outputSchema !== undefined && (
            <Labelled label="Output schema">
              <JsonCode value={selected.outputSchema} />
            </Labelled>
          )}
          {renderDetails?.(selected)}
        </Dialog>
      )}
    </>
  );
}
