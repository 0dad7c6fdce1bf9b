import { Pencil } from "lucide-react";
import { useState } from "react";
import { addUser, deleteUser, updateUser, useRoles, useUsers } from "../api/access";
import type { Api } from "../api/model";
import { Badge } from "../ui/Badge";
import { IconButton } from "../ui/Button";
import { DeleteButton } from "../ui/DeleteButton";
import { toNameOptions, SecretField, SelectField, SwitchField, TextField } from "../ui/fields";
import { FormDialog, useDialog } from "../ui/FormDialog";
import { QueryBoundary } from "../ui/QueryBoundary";
import { type Column, Table } from "../ui/Table";
import { RelativeTime } from "../ui/time";
import { SectionHeader } from "./SectionHeader";

type User = Api["User"];

export function Users() {
  const { dialog, open, close } = useDialog();
  const openEditor = (stored?: User) => open(<UserDialog stored={stored} onClose={close} />);
  const columns: Column<User>[] = [
    {
      title: "Name",
      showOnMobile: true,
      cell: (user) => (
        <div className="row">
          <strong className="clip">{user.name}</strong>
          {user.disabled && <Badge tone="warn">disabled</Badge>}
          {!user.hasPassword && <Badge>tokens only</Badge>}
        </div>
      ),
    },
    { title: "Role", cell: (user) => user.role },
    { title: "Added", cell: (user) => <RelativeTime time={user.created} /> },
    {
      title: "",
      width: "72px",
      showOnMobile: true,
      cell: (user) => (
        <div className="row end">
          <IconButton label={`Edit ${user.name}`} icon={Pencil} onClick={() => openEditor(user)} />
          <DeleteButton name={user.name} submit={() => deleteUser(user.name)}>
            Their tokens and logins end at once.
          </DeleteButton>
        </div>
      ),
    },
  ];
  return (
    <>
      <SectionHeader addLabel="Add user" onAdd={() => openEditor()}>
        Each user has one role.
      </SectionHeader>
      <QueryBoundary query={useUsers()}>
        {(rows) => <Table label="Users" columns={columns} rows={rows} getKey={(user) => user.name} />}
      </QueryBoundary>
      {dialog}
    </>
  );
}

function UserDialog({ stored, onClose }: { stored?: User; onClose: () => void }) {
  const [name, setName] = useState(stored?.name ?? "");
  const [role, setRole] = useState(stored?.role ?? "viewer");
  const [password, setPassword] = useState("");
  const [disabled, setDisabled] = useState(!!stored?.disabled);
  const submit = () =>
    stored
      ? updateUser(name, {
          // Send only changed fields, to avoid overwriting concurrent edits.
          role: role === stored.role ? undefined : role,
          disabled: disabled === !!stored.disabled ? undefined : disabled,
          password: password || undefined,
        })
      : addUser({ name, role, password });
  return (
    <FormDialog title={stored ? `Edit ${name}` : "Add user"} submitLabel="Save" submit={submit} onClose={onClose}>
      {!stored && <TextField label="Name" path="name" required value={name} onChange={setName} />}
      <SelectField label="Role" path="role" options={toNameOptions(useRoles().data)} value={role} onChange={setRole} />
      <SecretField
        label="Password"
        path="password"
        value={password}
        onChange={setPassword}
        help={
          stored
            ? "Leave it empty to keep theirs. A new one ends their logins."
            : "Leave it empty for an account that uses only tokens."
        }
      />
      {stored && (
        <SwitchField
          label="Disabled"
          help="They cannot log in, and their tokens and triggers stop."
          value={disabled}
          onChange={setDisabled}
        />
      )}
    </FormDialog>
  );
}
