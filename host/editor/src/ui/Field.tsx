import { type ReactNode, useId } from "react";
import { formatDiagnostic, useDiagnostics } from "./diagnostics";

export interface FieldProps {
  label: string;
  /** The path of this field in server diagnostics. */
  path?: string;
  help?: ReactNode;
  required?: boolean;
}

export interface ControlProps {
  id: string;
  "aria-labelledby": string;
  "aria-describedby": string;
  "aria-invalid": boolean;
}

interface Props extends FieldProps {
  /** Renders the control next to the label, as for a switch. */
  inline?: boolean;
  children: (control: ControlProps) => ReactNode;
}

export function Field({ label, path, help, required, inline, children }: Props) {
  const id = useId();
  const diagnostics = useDiagnostics(path);
  const control = children({
    id,
    "aria-labelledby": `${id}label`,
    "aria-describedby": `${id}notes`,
    "aria-invalid": diagnostics.some((p) => !p.warning),
  });
  return (
    <div className="field">
      <div className="row">
        <span className="field-label grow">
          <label id={`${id}label`} htmlFor={id}>
            {label}
          </label>
          {required && (
            <span className="required" title="Required">
              {" "}
              *
            </span>
          )}
        </span>
        {inline && control}
      </div>
      {!inline && control}
      <div id={`${id}notes`} hidden={!help && diagnostics.length === 0}>
        {diagnostics.map((p) => (
          <p key={formatDiagnostic(p)} className="field-note" data-tone={p.warning ? "warn" : "bad"}>
            {formatDiagnostic({ ...p, path: p.path || label })}
          </p>
        ))}
        {help && <p className="field-note">{help}</p>}
      </div>
    </div>
  );
}
