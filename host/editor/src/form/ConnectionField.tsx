import { useState } from "react";
import { useConnections } from "../api/connections";
import { usePermission } from "../api/session";
import { ConnectionDialog } from "../settings/ConnectionDialog";
import type { FieldProps } from "../ui/Field";
import { type ControlledProps, SelectField, TextField } from "../ui/fields";

/** Selects a connection, or creates one without leaving the form. */
export function ConnectionField({ help, ...field }: FieldProps & ControlledProps<string>) {
  const [adding, setAdding] = useState(false);
  const options = useConnections().data?.map((c) => ({ value: c.name, label: `${c.name} (${c.type})` }));
  const addButton = usePermission("connections.manage") && (
    <button type="button" className="link" onClick={() => setAdding(true)}>
      Add a connection
    </button>
  );
  if (!options) return <TextField {...field} help={help} />;
  return (
    <>
      <SelectField
        {...field}
        help={
          <>
            {help} {addButton}
          </>
        }
        options={[{ value: "", label: "None" }, ...options]}
      />
      {adding && <ConnectionDialog onSaved={field.onChange} onClose={() => setAdding(false)} />}
    </>
  );
}
