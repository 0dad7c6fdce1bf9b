import { type ReactNode, useEffect, useRef } from "react";
import { getDiagnostics } from "../api/error";
import { UnhandledDiagnostics, DiagnosticScope } from "./diagnostics";

interface Props {
  action: { mutate: () => void; error: Error | null; isPending: boolean };
  buttons: ReactNode;
  children: ReactNode;
}

/** Submits action, and displays each diagnostic next to the field that matches its path. */
export function Form({ action, buttons, children }: Props) {
  const form = useRef<HTMLFormElement>(null);
  // Focus the first invalid field, which may be off-screen in a long form.
  useEffect(() => {
    if (action.error) form.current?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus();
  }, [action.error]);
  return (
    <form
      ref={form}
      className="stack"
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        if (!action.isPending) action.mutate();
      }}
    >
      <DiagnosticScope diagnostics={getDiagnostics(action.error)}>
        {children}
        <UnhandledDiagnostics />
      </DiagnosticScope>
      <div className="actions">{buttons}</div>
    </form>
  );
}
