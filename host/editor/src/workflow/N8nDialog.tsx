import { useState } from "react";
import type { Api, WorkflowNode } from "../api/model";
import { convertN8n } from "../api/workflows";
import { pluralize } from "../text/format";
import { Dialog } from "../ui/Dialog";
import { TextAreaField } from "../ui/fields";
import { FormDialog } from "../ui/FormDialog";
import { Notice } from "../ui/Notice";
import { DiagnosticList } from "../ui/diagnostics";

export function N8nDialog({ onImport, onClose }: { onImport: (blocks: WorkflowNode[]) => void; onClose: () => void }) {
  const [text, setText] = useState("");
  const [imported, setImported] = useState<Api["ImportedBlocks"]>();
  if (imported) {
    return (
      <Dialog title={`Added ${pluralize(imported.nodes.length, "block")}`} onClose={onClose}>
        <DiagnosticList diagnostics={imported.notes} />
        {imported.connections.map(({ name, type, origins }) => (
          <Notice key={name}>
            An export holds no secret. Under Settings, add a {type} connection named "{name}" for {origins.join(", ")}.
          </Notice>
        ))}
        {imported.notes.length + imported.connections.length === 0 && (
          <Notice tone="good">Everything was carried over.</Notice>
        )}
      </Dialog>
    );
  }
  function handleImported(result: Api["ImportedBlocks"]) {
    onImport(result.nodes);
    setImported(result);
  }
  return (
    <FormDialog
      title="Paste from n8n"
      submitLabel="Add the blocks"
      submit={() => convertN8n(text)}
      onDone={handleImported}
      onClose={onClose}
    >
      <TextAreaField
        label="Copied nodes or an exported workflow"
        help="Each MCP Client Tool node becomes a block, with its selection and its approval step."
        value={text}
        onChange={setText}
      />
    </FormDialog>
  );
}
