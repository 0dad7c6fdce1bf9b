import { useState } from "react";
import { addConnection, updateConnection } from "../api/connections";
import type { Api, Connection } from "../api/model";
import { LinesField, SelectField, SwitchField, TextField } from "../ui/fields";
import { FormDialog } from "../ui/FormDialog";
import { LimitsFields } from "./LimitsFields";
import { authLabels, SecretFields } from "./SecretFields";

const types = Object.entries(authLabels).flatMap(([value, label]) => (value === "none" ? [] : { value, label }));

const createEmptyValues = (names: string[] = []) => Object.fromEntries(names.map((name) => [name, ""]));

interface Props {
  stored?: Connection;
  onSaved?: (name: string) => void;
  onClose: () => void;
}

export function ConnectionDialog({ stored, onSaved, onClose }: Props) {
  const [draft, setDraft] = useState<Api["NewConnection"]>({
    name: stored?.name ?? "",
    type: stored?.type ?? "bearer",
    origins: stored?.origins,
    limits: stored?.limits,
    oauth: stored?.oauth,
    secret: {
      user: stored?.user,
      headers: createEmptyValues(stored?.headers),
      query: createEmptyValues(stored?.query),
    },
  });
  const [withSecret, setWithSecret] = useState(!stored);
  const updateDraft = (patch: Partial<typeof draft>) => setDraft({ ...draft, ...patch });
  const { name, type, origins, limits, secret, oauth } = draft;
  const submit = () =>
    stored
      ? updateConnection(name, withSecret ? { limits, origins, secret, oauth } : { limits })
      : addConnection(draft);
  return (
    <FormDialog
      title={stored ? `Edit ${name}` : "Add connection"}
      submitLabel="Save"
      submit={() => submit().then((saved) => onSaved?.(saved.name))}
      onClose={onClose}
    >
      {stored ? (
        <SwitchField
          label="Replace the secret"
          help="Changing where it is sent needs the secret again."
          value={withSecret}
          onChange={setWithSecret}
        />
      ) : (
        <div className="columns">
          <TextField label="Name" path="name" required value={name} onChange={(next) => updateDraft({ name: next })} />
          <SelectField
            label="Type"
            path="type"
            options={types}
            value={type}
            onChange={(next) => updateDraft({ type: next as typeof type, secret: {}, oauth: undefined })}
          />
        </div>
      )}
      {withSecret && (
        <>
          <LinesField
            label="Sent only to"
            path="origins"
            required
            placeholder="https://mcp.example.com"
            help="One origin per line."
            value={origins ?? []}
            onChange={(next) => updateDraft({ origins: next })}
          />
          <SecretFields type={type} prefix="" value={{ secret, oauth }} onChange={updateDraft} />
        </>
      )}
      <LimitsFields value={limits ?? {}} onChange={(next) => updateDraft({ limits: next })} />
    </FormDialog>
  );
}
