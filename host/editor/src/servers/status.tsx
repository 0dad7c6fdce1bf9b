import { CircleAlert, LoaderCircle } from "lucide-react";
import { useAction } from "../api/action";
import type { ServerSummary } from "../api/model";
import { setServerEnabled } from "../api/servers";
import { usePermission } from "../api/session";
import { Badge } from "../ui/Badge";
import { Switch } from "../ui/fields";

/** A local server shows the state of its process, and a remote one its health. */
export function ServerStatus({ server: { status, state } }: { server: ServerSummary }) {
  if (state === "starting")
    return (
      <Badge tone="info" icon={LoaderCircle}>
        starting
      </Badge>
    );
  if (status === "error")
    return (
      <Badge tone="bad" icon={CircleAlert}>
        {state === "stopped" ? state : status}
      </Badge>
    );
  return <Badge tone={status === "active" && state !== "stopped" ? "good" : "plain"}>{state ?? status}</Badge>;
}

export function ServerSwitch({ server }: { server: ServerSummary }) {
  const toggle = useAction((enabled: boolean) => setServerEnabled(server.name, enabled), undefined, "toast");
  const enabled = server.status !== "inactive";
  return (
    <Switch
      aria-label={`${server.name} is on`}
      title="Switching it off withdraws its tools, from runs under way too"
      disabled={!usePermission("servers.update")}
      value={toggle.isPending ? toggle.variables : enabled}
      onChange={toggle.mutate}
    />
  );
}
