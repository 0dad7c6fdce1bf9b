import { Pencil, PlugZap } from "lucide-react";
import { Link, useSearchParams } from "react-router";
import { useAction } from "../api/action";
import type { ServerDetail } from "../api/model";
import { deleteServer, testServer } from "../api/servers";
import { usePermission } from "../api/session";
import { Calls } from "../history/Calls";
import { authLabels } from "../settings/SecretFields";
import { SignInButton } from "../settings/SignInButton";
import { routePaths } from "../shell/paths";
import { appendRemedy } from "../text/remedy";
import { pluralize, capitalize } from "../text/format";
import { Button } from "../ui/Button";
import { DeleteButton } from "../ui/DeleteButton";
import { DescriptionList } from "../ui/DescriptionList";
import { Notice, Warnings } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { RelativeTime } from "../ui/time";
import { Changes } from "./Changes";
import { Resources } from "./Resources";
import { ServerTools } from "./ServerTools";
import { ServerStatus, ServerSwitch } from "./status";
import { TestOutcome } from "./TestOutcome";
import { WithServer } from "./WithServer";

export function ServerPage() {
  return (
    <WithServer>
      {(server, redirect) => <ServerDetails server={server} onDeleted={() => redirect("/servers")} />}
    </WithServer>
  );
}

function ServerDetails({ server, onDeleted }: { server: ServerDetail; onDeleted: () => void }) {
  const { name, settings, differences } = server;
  const [search, setSearch] = useSearchParams();
  const test = useAction(() => testServer(name));
  const canStartLocal = usePermission("servers.local") || !settings.command;
  const canTest = usePermission("servers.update", "servers.create", "tools.execute") && canStartLocal;
  const signIn = server.auth === "oauth" && settings.connection && (
    <SignInButton connection={settings.connection} signInRequired={server.needsSignIn} onDone={test.mutate} />
  );

  const tabs = {
    tools: "Tools",
    ...(differences.length > 0 && { changes: `Changes (${differences.length})` }),
    resources: "Resources",
    history: "History",
  };
  const tab = Object.keys(tabs).find((key) => key === search.get("tab")) ?? "tools";
  const selectTab = (next: string) => setSearch({ tab: next }, { replace: true });

  const actions = (
    <>
      <ServerSwitch server={server} />
      {signIn}
      {canTest && (
        <Button icon={PlugZap} busy={test.isPending} onClick={() => test.mutate()}>
          Test connection
        </Button>
      )}
      {usePermission("servers.update") && (
        <Link className="button" to={`${routePaths.server(name)}/edit`}>
          <Pencil />
          Edit
        </Link>
      )}
      {usePermission("servers.delete") && (
        <DeleteButton name={name} submit={() => deleteServer(name).then(onDeleted)}>
          Its tools will no longer be available to any agent.
        </DeleteButton>
      )}
    </>
  );
  return (
    <Page title={name} back={["/servers", "Servers"]} badges={<ServerStatus server={server} />} actions={actions}>
      {server.needsSignIn && <Notice tone="warn">Someone must sign in before this server can be used.</Notice>}
      <TestOutcome test={test} local={settings.command !== undefined} />
      {server.cause && !server.needsSignIn && test.data?.cause !== server.cause && (
        <Notice tone="bad">{capitalize(appendRemedy(server.cause, server.remedy))}</Notice>
      )}
      {differences.length > 0 && tab !== "changes" && (
        <Notice tone="warn" action={<Button onClick={() => selectTab("changes")}>Review</Button>}>
          {pluralize(differences.length, "change")} in its tools, not yet accepted.
        </Notice>
      )}
      <Warnings messages={server.warnings} />
      <div className="card padded columns">
        <ServerConfiguration server={server} />
      </div>
      <Tabs<string> tabs={tabs} value={tab} onChange={selectTab} />
      {tab === "tools" && <ServerTools server={server} />}
      {tab === "changes" && <Changes server={server} />}
      {tab === "resources" && <Resources resources={server.resources} />}
      {tab === "history" && <Calls server={name} />}
    </Page>
  );
}

function ServerConfiguration({
  server: { settings, prefix, checked, auth, variables, sandbox, state, reason, cause },
}: {
  server: ServerDetail;
}) {
  const { command, limits } = settings;
  return (
    <>
      {command ? (
        <DescriptionList
          entries={{
            Command: <code>{command.path}</code>,
            Arguments: command.args?.length && <code className="prose">{command.args.join("\n")}</code>,
            "Working directory": command.dir && <code>{command.dir}</code>,
            Variables: variables.length > 0 && <code>{variables.join(", ")}</code>,
            Sandbox: sandbox?.description,
            Stopped: state === "stopped" && reason !== cause && reason,
          }}
        />
      ) : (
        <DescriptionList
          entries={{
            URL: <code>{settings.url}</code>,
            Transport: settings.transport === "sse" ? "SSE" : "Streamable HTTP",
            Authentication: authLabels[auth],
          }}
        />
      )}
      <DescriptionList
        entries={{
          "Tool prefix": <code>{prefix}__</code>,
          Checked: checked ? <RelativeTime time={checked} /> : "Not yet",
          Environments: limits?.environments?.join(", "),
          Roles: limits?.roles?.join(", "),
        }}
      />
    </>
  );
}
