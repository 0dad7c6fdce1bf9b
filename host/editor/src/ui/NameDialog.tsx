import { useState } from "react";
import { TextField } from "./fields";
import { FormDialog } from "./FormDialog";

interface Props {
  title: string;
  submitLabel: string;
  suggestion?: string;
  submit: (name: string) => Promise<unknown>;
  onClose: () => void;
}

export function NameDialog({ suggestion = "", submit, ...dialog }: Props) {
  const [name, setName] = useState(suggestion);
  return (
    <FormDialog {...dialog} submit={() => submit(name.trim())}>
      <TextField label="Name" path="name" value={name} onChange={setName} onFocus={(event) => event.target.select()} />
    </FormDialog>
  );
}
