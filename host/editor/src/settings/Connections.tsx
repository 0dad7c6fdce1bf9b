import { KeyRound, Pencil } from "lucide-react";
import { deleteConnection, useConnections } from "../api/connections";
import type { Connection } from "../api/model";
import { usePermission } from "../api/session";
import { Badge } from "../ui/Badge";
import { IconButton } from "../ui/Button";
import { DeleteButton } from "../ui/DeleteButton";
import { EmptyState } from "../ui/EmptyState";
import { useDialog } from "../ui/FormDialog";
import { QueryBoundary } from "../ui/QueryBoundary";
import { type Column, Table } from "../ui/Table";
import { ConnectionDialog } from "./ConnectionDialog";
import { SectionHeader } from "./SectionHeader";
import { authLabels } from "./SecretFields";
import { SignInButton } from "./SignInButton";

export function Connections() {
  const editable = usePermission("connections.manage");
  const { dialog, open, close } = useDialog();
  const openEditor = (stored?: Connection) => open(<ConnectionDialog stored={stored} onClose={close} />);
  const columns: Column<Connection>[] = [
    {
      title: "Name",
      showOnMobile: true,
      cell: (c) => (
        <>
          <div className="clip">
            <strong>{c.name}</strong>
          </div>
          <div className="muted small">{authLabels[c.type]}</div>
        </>
      ),
    },
    { title: "Sent only to", cell: (c) => <div className="clip">{c.origins.join(", ")}</div> },
    {
      title: "Limited to",
      cell: ({ limits }) => (
        <div className="clip">{[...(limits.environments ?? []), ...(limits.roles ?? [])].join(", ")}</div>
      ),
    },
    {
      title: "",
      width: "270px",
      showOnMobile: true,
      cell: (c) => (
        <div className="row end">
          {c.type === "oauth" && <SignInButton connection={c.name} signInRequired={c.needsSignIn} />}
          {c.needsSignIn && !editable && <Badge tone="warn">needs a sign-in</Badge>}
          {editable && <IconButton label={`Edit ${c.name}`} icon={Pencil} onClick={() => openEditor(c)} />}
          {editable && (
            <DeleteButton name={c.name} submit={() => deleteConnection(c.name)}>
              Its secret is erased from the vault.
            </DeleteButton>
          )}
        </div>
      ),
    },
  ];
  return (
    <>
      <SectionHeader addLabel={editable && "Add connection"} onAdd={() => openEditor()}>
        A connection holds a secret, which can be replaced but never read back.
      </SectionHeader>
      <QueryBoundary query={useConnections()}>
        {(rows) => (
          <Table
            label="Connections"
            columns={columns}
            rows={rows}
            getKey={(c) => c.name}
            empty={
              <EmptyState icon={KeyRound} title="No connections yet">
                {editable
                  ? "Store a token here, and blocks and models use it by name."
                  : "Someone who may manage connections stores them, and you use them by name."}
              </EmptyState>
            }
          />
        )}
      </QueryBoundary>
      {dialog}
    </>
  );
}
