import type { Api, ServerDraft } from "../api/model";
import { usePermission } from "../api/session";
import { ConnectionField } from "../form/ConnectionField";
import { authLabels, SecretFields } from "../settings/SecretFields";
import { SelectField, TextField } from "../ui/fields";
import { Collapsible } from "../ui/Collapsible";
import { PairsField } from "../ui/PairsField";

const transports = [
  { value: "http", label: "Streamable HTTP" },
  { value: "sse", label: "SSE (the older transport)" },
];

export function RemoteFields({
  draft,
  onChange,
}: {
  draft: ServerDraft;
  onChange: (patch: Partial<ServerDraft>) => void;
}) {
  const { auth, connection, headers = {} } = draft;
  const canManageConnections = usePermission("connections.manage");
  const authOptions = [
    ...Object.entries(authLabels).map(([value, label]) => ({
      value,
      label,
      disabled: value !== "none" && !canManageConnections,
    })),
    { value: "stored", label: "A stored connection" },
  ];
  const handleSelect = (kind: string) =>
    onChange({
      connection: kind === "stored" ? "" : undefined,
      auth: kind === "stored" || kind === "none" ? undefined : { type: kind as Api["AuthType"] },
    });
  return (
    <>
      <TextField
        label="URL"
        path="url"
        required
        placeholder="https://mcp.example.com/mcp"
        value={draft.url ?? ""}
        onChange={(url) => onChange({ url })}
      />
      <div className="columns">
        <SelectField
          label="Transport"
          path="transport"
          options={transports}
          value={draft.transport ?? "http"}
          onChange={(transport) => onChange({ transport })}
        />
        <SelectField
          label="Authentication"
          path="auth.type"
          options={authOptions}
          value={auth?.type ?? (connection === undefined ? "none" : "stored")}
          onChange={handleSelect}
        />
      </div>
      {!auth && connection !== undefined && (
        <ConnectionField
          label="Connection"
          path="connection"
          help="To replace its secret, choose its kind of authentication above."
          value={connection}
          onChange={(name) => onChange({ connection: name })}
        />
      )}
      {auth?.type && (
        <div className="group stack">
          <SecretFields
            type={auth.type}
            prefix="auth."
            value={auth}
            onChange={(next) => onChange({ auth: { ...auth, ...next } })}
          />
        </div>
      )}
      <Collapsible title="Extra headers" autoOpen={Object.keys(headers).length > 0}>
        <PairsField
          label="Headers"
          path="headers"
          help="Sent with every request. A secret belongs under Authentication."
          value={headers}
          onChange={(next) => onChange({ headers: next })}
        />
      </Collapsible>
    </>
  );
}
