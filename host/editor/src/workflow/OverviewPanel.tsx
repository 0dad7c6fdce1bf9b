import { Workflow as WorkflowIcon } from "lucide-react";
import type { ReactNode } from "react";
import { TextAreaField } from "../ui/fields";
import { Notice } from "../ui/Notice";
import { formatDiagnostic, type Diagnostic } from "../ui/diagnostics";
import type { WorkflowDocument } from "./document";
import { type ItemRef, parseItemPath, formatItemPath } from "./graph";
import { Panel } from "./Panel";

interface Props {
  document: WorkflowDocument;
  editable: boolean;
  onSelect: (itemRef: ItemRef) => void;
  onClose: () => void;
  children: ReactNode;
}

/** Workflow-level diagnostics and settings. */
export function OverviewPanel({
  document: { workflow, diagnostics, edit },
  editable,
  onSelect,
  onClose,
  children,
}: Props) {
  function renderDiagnostic(diagnostic: Diagnostic) {
    const itemRef = parseItemPath(diagnostic.path);
    const item = itemRef && workflow[itemRef.list]?.[itemRef.index];
    const path = item
      ? diagnostic.path.slice(formatItemPath(itemRef).length + 1).replace(/^params\./, "")
      : diagnostic.path;
    return (
      <Notice key={formatDiagnostic(diagnostic)} tone={diagnostic.warning ? "warn" : "bad"}>
        {item && (
          <>
            <button type="button" className="link" onClick={() => onSelect(itemRef)}>
              {item.id}
            </button>
            {"\n"}
          </>
        )}
        {formatDiagnostic({ path, message: diagnostic.message, remedy: diagnostic.remedy })}
      </Notice>
    );
  }
  return (
    <Panel title="Workflow" summary={workflow.name} tile={{ icon: WorkflowIcon }} onClose={onClose}>
      <div className="panel-body stack">
        {diagnostics.length > 0 && <div className="stack tight">{diagnostics.map(renderDiagnostic)}</div>}
        <TextAreaField
          label="Description"
          className="input"
          disabled={!editable}
          value={workflow.description ?? ""}
          onChange={(text) => edit((w) => ({ ...w, description: text || undefined }), "description")}
        />
        {children}
      </div>
    </Panel>
  );
}
