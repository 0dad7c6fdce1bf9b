import type { Api, ServerDraft } from "../api/model";
import { LinesField, SwitchField, TextField } from "../ui/fields";
import { PairsField } from "../ui/PairsField";
import { parseArgument, formatArgument } from "./draft";

interface Props {
  command: Api["Command"];
  variables: Record<string, string>;
  /** The variables whose values are in the vault. */
  storedVariables: string[];
  onChange: (patch: Partial<ServerDraft>) => void;
}

export function LocalFields({ command, variables, storedVariables, onChange }: Props) {
  const updateCommand = (patch: Partial<Api["Command"]>) => onChange({ command: { ...command, ...patch } });
  return (
    <>
      <TextField
        label="Command"
        path="command.path"
        required
        className="input mono"
        placeholder="npx"
        value={command.path}
        onChange={(path) => updateCommand({ path })}
        help="A program on the PATH, or its full path. It runs without a shell, with the rights of mcpblock itself."
      />
      <LinesField
        label="Arguments"
        path="command.args"
        help="One a line. ${NAME} stands for a variable. Write an empty one, or one with a line break, as a JSON string."
        value={(command.args ?? []).map(formatArgument)}
        onChange={(argumentLines) => updateCommand({ args: argumentLines.map(parseArgument) })}
      />
      <PairsField
        label="Environment variables"
        path="variables"
        secret
        help="Values are encrypted, and never shown again."
        valuePlaceholder={(name) => (storedVariables.includes(name) ? "Unchanged" : "Value")}
        value={variables}
        onChange={(next) => onChange({ variables: next })}
      />
      <TextField
        label="Working directory"
        path="command.dir"
        className="input mono"
        help="Optional."
        value={command.dir ?? ""}
        onChange={(dir) => updateCommand({ dir })}
      />
      <SwitchField
        label="Share one process"
        help="Every run then uses the same process, and may see what the others did."
        value={command.shared ?? false}
        onChange={(shared) => updateCommand({ shared })}
      />
    </>
  );
}
