import { useState } from "react";
import { TextField } from "../ui/fields";
import { showToast } from "../ui/toast";

interface Props {
  id: string;
  usedIds: string[];
  help?: string;
  onChange: (id: string) => void;
}

/** Commits the ID on blur or Enter, because a partial ID could collide with another node's. */
export function IdField({ id, usedIds, help, onChange }: Props) {
  const [inputText, setInputText] = useState(id);
  const [previousId, setPreviousId] = useState(id);
  if (id !== previousId) {
    setPreviousId(id);
    setInputText(id);
  }
  function commit() {
    const next = inputText.trim();
    if (next && !usedIds.includes(next)) return onChange(next);
    if (next && next !== id) showToast(`The name "${next}" is taken.`, "bad");
    setInputText(id);
  }
  return (
    <TextField
      label="Name"
      path="id"
      help={help}
      value={inputText}
      onChange={setInputText}
      onBlur={commit}
      onKeyDown={(event) => event.key === "Enter" && commit()}
    />
  );
}
