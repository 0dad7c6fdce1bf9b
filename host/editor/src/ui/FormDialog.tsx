import { type ReactNode, useState } from "react";
import { useAction } from "../api/action";
import { Button } from "./Button";
import { Dialog } from "./Dialog";
import { Form } from "./Form";

interface Props<T> {
  title: string;
  submitLabel: string;
  danger?: boolean;
  submit: () => Promise<T>;
  /** Called on success instead of onClose. */
  onDone?: (result: T) => void;
  onClose: () => void;
  children: ReactNode;
}

export function FormDialog<T>({ title, submitLabel, danger, submit, onDone, onClose, children }: Props<T>) {
  const action = useAction(submit, onDone ?? onClose);
  return (
    <Dialog title={title} onClose={onClose}>
      <Form
        action={action}
        buttons={
          <>
            <Button onClick={onClose}>Cancel</Button>
            <Button type="submit" variant={danger ? "danger" : "primary"} busy={action.isPending}>
              {submitLabel}
            </Button>
          </>
        }
      >
        {children}
      </Form>
    </Dialog>
  );
}

/** Holds the state of a page's single open dialog. */
export function useDialog() {
  const [dialog, open] = useState<ReactNode>(null);
  return { dialog, open, close: () => open(null) };
}
