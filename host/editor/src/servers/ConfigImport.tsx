import { useState } from "react";
import { useAction } from "../api/action";
import type { Api, ServerDraft } from "../api/model";
import { previewSnippet } from "../api/servers";
import { Button } from "../ui/Button";
import { TextAreaField, SecretField, SelectField, TextField } from "../ui/fields";
import { Collapsible } from "../ui/Collapsible";
import { Form } from "../ui/Form";
import { showToast } from "../ui/toast";

/** Imports another client's configuration into the form, prompting for the server and for placeholder values. */
export function ConfigImport({ onFill }: { onFill: (draft: ServerDraft, notes: string[]) => void }) {
  const [text, setText] = useState("");
  const [parsedServers, setParsedServers] = useState<Api["PastedServer"][]>([]);
  const [server, setServer] = useState("");
  const [values, setValues] = useState<Record<string, string>>({});
  const placeholders =
    (parsedServers.find((s) => s.draft.name === server) ?? (parsedServers.length === 1 ? parsedServers[0] : undefined))
      ?.placeholders ?? [];

  const preview = useAction(
    () =>
      previewSnippet({
        text,
        server,
        all: !server,
        values: Object.fromEntries(placeholders.map(({ name }) => [name, values[name] ?? ""])),
      }),
    (servers) => {
      const [first] = servers;
      if (!first || servers.length > 1 || first.placeholders.length > 0)
        return parsedServers.length === 0 && setParsedServers(servers);
      onFill(first.draft, first.notes);
      resetText(""); // the text may contain secrets, which the form masks
      showToast("The form is filled in. Check it, then test the connection.");
    },
  );

  function resetText(next: string) {
    setText(next);
    setParsedServers([]);
    setServer("");
    setValues({});
  }

  const ready =
    text.trim() !== "" &&
    (parsedServers.length < 2 || server !== "") &&
    placeholders.every((p) => values[p.name] || p.default);
  return (
    <div className="card padded">
      <Collapsible title="Paste a configuration">
        <Form
          action={preview}
          buttons={
            <Button type="submit" disabled={!ready} busy={preview.isPending}>
              Fill from JSON
            </Button>
          }
        >
          <TextAreaField
            label="Configuration"
            value={text}
            onChange={resetText}
            help="The snippet in a server's README, or the settings of another MCP client. Nothing is started."
            placeholder={
              '{"mcpServers": {"files": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem", "/srv/files"]}}}'
            }
          />
          {parsedServers.length > 1 && (
            <SelectField
              label="Which server?"
              help="This holds several. Add them one at a time."
              value={server}
              onChange={setServer}
              options={[{ value: "", label: "Choose…" }, ...parsedServers.map((s) => ({ value: s.draft.name }))]}
            />
          )}
          {placeholders.map(({ name, where, description, secret, default: defaultValue }) => {
            const Input = secret ? SecretField : TextField;
            return (
              <Input
                key={name}
                label={name}
                required={!defaultValue}
                placeholder={defaultValue}
                help={description ?? `The snippet leaves this to you, in ${where}.`}
                value={values[name] ?? ""}
                onChange={(value) => setValues({ ...values, [name]: value })}
              />
            );
          })}
        </Form>
      </Collapsible>
    </div>
  );
}
