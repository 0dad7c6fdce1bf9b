import { Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { IconButton } from "./Button";
import { FormDialog, useDialog } from "./FormDialog";

interface Props {
  name: string;
  submitLabel?: string;
  submit: () => Promise<unknown>;
  /** Describes the consequences of the deletion. */
  children: ReactNode;
}

export function DeleteButton({ name, submitLabel = "Delete", submit, children }: Props) {
  const { dialog, open, close } = useDialog();
  const openConfirmation = () =>
    open(
      <FormDialog title={`${submitLabel} "${name}"?`} submitLabel={submitLabel} danger submit={submit} onClose={close}>
        <p>{children}</p>
      </FormDialog>,
    );
  return (
    <>
      <IconButton label={`${submitLabel} ${name}`} icon={Trash2} onClick={openConfirmation} />
      {dialog}
    </>
  );
}
