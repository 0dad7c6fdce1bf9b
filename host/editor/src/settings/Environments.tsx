import { Pencil, Shield, ShieldOff } from "lucide-react";
import { useState } from "react";
import { deleteEnvironment, setEnvironment, useEnvironments } from "../api/access";
import { ApiError } from "../api/error";
import type { Api } from "../api/model";
import { Badge } from "../ui/Badge";
import { IconButton } from "../ui/Button";
import { DeleteButton } from "../ui/DeleteButton";
import { SwitchField, TextField } from "../ui/fields";
import { FormDialog, useDialog } from "../ui/FormDialog";
import { QueryBoundary } from "../ui/QueryBoundary";
import { type Column, Table } from "../ui/Table";
import { SectionHeader } from "./SectionHeader";

type Environment = Api["Environment"];

export function Environments() {
  const { dialog, open, close } = useDialog();
  const openEditor = (stored?: Environment) => open(<EnvironmentDialog stored={stored} onClose={close} />);
  const columns: Column<Environment>[] = [
    {
      title: "Name",
      showOnMobile: true,
      cell: (e) => (
        <div className="row">
          <strong className="clip">{e.name}</strong>
          {e.protected ? (
            <Badge tone="good" icon={Shield}>
              protected
            </Badge>
          ) : (
            <Badge tone="warn" icon={ShieldOff}>
              open
            </Badge>
          )}
        </div>
      ),
    },
    { title: "Writes", cell: (e) => (e.protected ? "Ask for approval" : "Run at once") },
    { title: "Approving one's own run", cell: (e) => (e.noSelfApproval ? "Forbidden" : "Allowed") },
    {
      title: "",
      width: "72px",
      showOnMobile: true,
      cell: (e) => (
        <div className="row">
          <IconButton label={`Edit ${e.name}`} icon={Pencil} onClick={() => openEditor(e)} />
          {e.name !== "production" && (
            <DeleteButton name={e.name} submit={() => deleteEnvironment(e.name)}>
              The tokens that are confined to it are revoked.
            </DeleteButton>
          )}
        </div>
      ),
    },
  ];
  return (
    <>
      <SectionHeader addLabel="Add environment" onAdd={() => openEditor()}>
        Whoever starts a run picks its environment. A workflow cannot.
      </SectionHeader>
      <QueryBoundary query={useEnvironments()}>
        {(rows) => <Table label="Environments" columns={columns} rows={rows} getKey={(e) => e.name} />}
      </QueryBoundary>
      {dialog}
    </>
  );
}

function EnvironmentDialog({ stored, onClose }: { stored?: Environment; onClose: () => void }) {
  const existing = useEnvironments().data;
  const [{ name, ...rules }, setDraft] = useState(stored ?? { name: "", protected: true, noSelfApproval: false });
  const updateDraft = (patch: Partial<Environment>) => setDraft({ name, ...rules, ...patch });
  async function submit() {
    if (!stored && existing?.some((e) => e.name === name))
      throw ApiError.invalid([{ path: "name", message: "is taken by another environment" }]);
    if (!name) throw ApiError.invalid([{ path: "name", message: "is required" }]);
    await setEnvironment(name, rules);
  }
  return (
    <FormDialog
      title={stored ? `Edit ${name}` : "Add environment"}
      submitLabel="Save"
      submit={submit}
      onClose={onClose}
    >
      {!stored && (
        <TextField label="Name" path="name" required value={name} onChange={(next) => updateDraft({ name: next })} />
      )}
      <SwitchField
        label="Protected"
        path="protected"
        help="A write waits for a person's approval."
        value={rules.protected}
        onChange={(checked) => updateDraft({ protected: checked })}
      />
      <SwitchField
        label="Someone else must approve"
        help="Nobody approves the calls of their own run."
        value={rules.noSelfApproval}
        onChange={(checked) => updateDraft({ noSelfApproval: checked })}
      />
    </FormDialog>
  );
}
