import { useState } from "react";
import type { Api, Run } from "../api/model";
import { acknowledgeRun } from "../api/runs";
import { usePermission } from "../api/session";
import { formatDateTime } from "../text/format";
import { Button } from "../ui/Button";
import { TextField } from "../ui/fields";
import { FormDialog, useDialog } from "../ui/FormDialog";
import { Notice } from "../ui/Notice";

type Submit = (note: string) => Promise<unknown>;

export const formatAcknowledgement = ({ by, at, note }: Api["Acknowledgement"]) =>
  `by ${by}, ${formatDateTime(at)}${note ? `: ${note}` : ""}`;

/** Shows whether run needs attention, and its acknowledgements. */
export function RunAttention({ run }: { run: Run }) {
  return (
    <>
      {run.needsAttention && (
        <Notice tone="warn" action={<AcknowledgeButton submit={(note) => acknowledgeRun(run.id, note)} />}>
          This run needs attention: an approval expired, or a write was never sent or got no reply.
        </Notice>
      )}
      {run.acknowledgements?.map((acknowledgement) => (
        <Notice key={acknowledgement.at}>Acknowledged {formatAcknowledgement(acknowledgement)}</Notice>
      ))}
    </>
  );
}

export function AcknowledgeButton({ submit }: { submit: Submit }) {
  const { dialog, open, close } = useDialog();
  if (!usePermission("approve")) return null;
  return (
    <>
      <Button onClick={() => open(<AcknowledgeDialog submit={submit} onClose={close} />)}>Acknowledge</Button>
      {dialog}
    </>
  );
}

function AcknowledgeDialog({ submit, onClose }: { submit: Submit; onClose: () => void }) {
  const [note, setNote] = useState("");
  return (
    <FormDialog title="Acknowledge" submitLabel="Confirm" submit={() => submit(note.trim())} onClose={onClose}>
      <p>Check the server first: a write whose outcome is unknown can then be repeated without an extra approval.</p>
      <TextField label="Note" path="note" value={note} onChange={setNote} />
    </FormDialog>
  );
}
