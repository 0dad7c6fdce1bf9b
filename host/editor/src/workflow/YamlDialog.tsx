import { Download, Upload } from "lucide-react";
import { useRef, useState } from "react";
import { useAction } from "../api/action";
import { parseWorkflow, useYaml } from "../api/workflows";
import { Button } from "../ui/Button";
import { CopyButton } from "../ui/Code";
import { Dialog } from "../ui/Dialog";
import { downloadFile } from "../ui/download";
import { TextAreaField } from "../ui/fields";
import { Form } from "../ui/Form";
import { QueryBoundary } from "../ui/QueryBoundary";
import { Notice } from "../ui/Notice";
import { DiagnosticList } from "../ui/diagnostics";
import type { Content } from "./document";

interface Props {
  content: Content;
  /** Undefined for read-only users. */
  onApply?: (content: Content) => void;
  onClose: () => void;
}

/** A dialog to view, download, edit or replace the workflow's YAML source. */
export function YamlDialog({ content, onApply, onClose }: Props) {
  const [editedText, setEditedText] = useState<string>();
  const [confirmingClose, setConfirmingClose] = useState(false);
  return (
    <Dialog
      title="YAML"
      wide
      onClose={editedText === undefined || confirmingClose ? onClose : () => setConfirmingClose(true)}
    >
      {confirmingClose && (
        <Notice tone="warn" action={<Button onClick={onClose}>Discard</Button>}>
          This text has not been applied.
        </Notice>
      )}
      <QueryBoundary query={useYaml(content)}>
        {(yaml) => (
          <YamlForm name={content.workflow.name} text={editedText ?? yaml} onType={setEditedText} onApply={onApply} />
        )}
      </QueryBoundary>
    </Dialog>
  );
}

interface FormProps {
  name: string;
  text: string;
  onType: (text: string) => void;
  onApply?: (content: Content) => void;
}

function YamlForm({ name, text, onType, onApply }: FormProps) {
  const fileInput = useRef<HTMLInputElement>(null);
  const parse = useAction(
    async () => ({ ...(await parseWorkflow(text)), source: text }),
    ({ workflow, source, diagnostics }) => diagnostics.every((d) => d.warning) && onApply?.({ workflow, source }),
  );
  const parseResult = parse.data?.source === text ? parse.data : undefined;
  return (
    <Form
      action={parse}
      buttons={
        <>
          {onApply && (
            <Button icon={Upload} onClick={() => fileInput.current?.click()}>
              Open a file
            </Button>
          )}
          <Button icon={Download} onClick={() => downloadFile(`${name}.yaml`, text)}>
            Download
          </Button>
          <CopyButton text={text} />
          <span className="grow" />
          {!!parseResult?.workflow.nodes?.length && (
            <Button
              title="Unknown keys outside params are dropped"
              onClick={() => onApply?.({ workflow: parseResult.workflow, source: text })}
            >
              Apply what could be read
            </Button>
          )}
          {onApply && (
            <Button type="submit" variant="primary" busy={parse.isPending}>
              Apply
            </Button>
          )}
        </>
      }
    >
      <TextAreaField
        label="Workflow file"
        className="input mono tall"
        readOnly={!onApply}
        value={text}
        onChange={onType}
        help="Comments and layout are kept when you edit on the canvas."
      />
      <DiagnosticList diagnostics={parseResult?.diagnostics ?? []} />
      <input
        ref={fileInput}
        type="file"
        hidden
        accept=".yaml,.yml,.json"
        onChange={(event) => event.target.files?.[0] && readFile(event.target.files[0]).then(onType)}
      />
    </Form>
  );
}

/** Reads a file as UTF-8, or as UTF-16 if it starts with that byte order mark, which File.text would not. */
function readFile(file: File): Promise<string> {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve(reader.result as string));
    reader.readAsText(file);
  });
}
