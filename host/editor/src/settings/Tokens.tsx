import { Ticket } from "lucide-react";
import { useState } from "react";
import { createToken, revokeToken, useEnvironments, useTokens, useUsers } from "../api/access";
import type { Api } from "../api/model";
import { useServers } from "../api/servers";
import { useWorkflows } from "../api/workflows";
import { formatDateTime } from "../text/format";
import { CopyField } from "../ui/Code";
import { DeleteButton } from "../ui/DeleteButton";
import { Dialog } from "../ui/Dialog";
import { EmptyState } from "../ui/EmptyState";
import { toNameOptions, SelectField, TextField } from "../ui/fields";
import { FormDialog, useDialog } from "../ui/FormDialog";
import { QueryBoundary } from "../ui/QueryBoundary";
import { Notice } from "../ui/Notice";
import { type Column, Table } from "../ui/Table";
import { SectionHeader } from "./SectionHeader";

const columns: Column<Api["Token"]>[] = [
  {
    title: "Token",
    showOnMobile: true,
    cell: (t) => (
      <>
        <div className="clip">
          <strong>{t.label}</strong>
        </div>
        <code className="muted">{t.id}</code>
      </>
    ),
  },
  { title: "Acts as", cell: (t) => t.user },
  {
    title: "Confined to",
    cell: (t) => <div className="clip">{[t.server, t.workflow, t.environment].filter(Boolean).join(", ")}</div>,
  },
  { title: "Expires", cell: (t) => (t.expires ? formatDateTime(t.expires) : "Never") },
  {
    title: "",
    width: "32px",
    showOnMobile: true,
    cell: (t) => (
      <DeleteButton submitLabel="Revoke" name={t.label ?? t.id} submit={() => revokeToken(t.id)}>
        Runs that it started can make no more calls.
      </DeleteButton>
    ),
  },
];

const lifetimes = [7, 30, 90, 365].map((days) => ({ value: String(days), label: `In ${days} days` }));

export function Tokens() {
  const { dialog, open, close } = useDialog();
  return (
    <>
      <SectionHeader addLabel="Create token" onAdd={() => open(<TokenDialog onClose={close} />)}>
        For the HTTP API, and for MCP clients that use a server through the guard.
      </SectionHeader>
      <QueryBoundary query={useTokens()}>
        {(rows) => (
          <Table
            label="Tokens"
            columns={columns}
            rows={rows}
            getKey={(t) => t.id}
            empty={<EmptyState icon={Ticket} title="No tokens yet" />}
          />
        )}
      </QueryBoundary>
      {dialog}
    </>
  );
}

function TokenDialog({ onClose }: { onClose: () => void }) {
  const [draft, setDraft] = useState<Api["NewToken"]>({});
  const [days, setDays] = useState("90");
  const [issued, setIssued] = useState<Api["IssuedToken"]>();
  const [users, servers, workflows, environments] = [
    useUsers().data,
    useServers().data,
    useWorkflows().data,
    useEnvironments().data,
  ];
  const bindField = (key: keyof typeof draft) => ({
    path: key,
    value: draft[key] ?? "",
    onChange: (value: string) => setDraft({ ...draft, [key]: value }),
  });
  const submit = () =>
    createToken({
      ...draft,
      expires: days ? new Date(Date.now() + Number(days) * 86_400_000).toISOString() : undefined,
    });

  if (issued) {
    return (
      <Dialog title="Your new token" onClose={onClose}>
        <Notice tone="warn">Copy it now. It cannot be shown again.</Notice>
        <CopyField label="Token" text={issued.secret} />
        {issued.server && (
          <CopyField
            label="URL for an MCP client"
            text={`${location.origin}/mcp/${encodeURIComponent(issued.server)}`}
          />
        )}
      </Dialog>
    );
  }
  return (
    <FormDialog title="Create token" submitLabel="Create" submit={submit} onDone={setIssued} onClose={onClose}>
      <TextField label="Label" help="What it is for." {...bindField("label")} />
      <div className="columns">
        {users && <SelectField label="Acts as" options={toNameOptions(users, "Me")} {...bindField("user")} />}
        <SelectField
          label="Expires"
          path="expires"
          options={[...lifetimes, { value: "", label: "Never" }]}
          value={days}
          onChange={setDays}
        />
        <SelectField
          label="Only this server"
          options={toNameOptions(servers, "Any")}
          disabled={!!draft.workflow}
          {...bindField("server")}
        />
        <SelectField
          label="Only this workflow"
          options={toNameOptions(workflows, "Any")}
          disabled={!!draft.server}
          {...bindField("workflow")}
        />
        <SelectField
          label="Only this environment"
          options={toNameOptions(environments, "Any")}
          {...bindField("environment")}
        />
      </div>
    </FormDialog>
  );
}
