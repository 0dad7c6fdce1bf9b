import { Globe, Pin, Plus, Server, SquareTerminal } from "lucide-react";
import { Link } from "react-router";
import type { ServerSummary } from "../api/model";
import { useServers } from "../api/servers";
import { usePermission } from "../api/session";
import { routePaths } from "../shell/paths";
import { pluralize } from "../text/format";
import { Badge, Tile } from "../ui/Badge";
import { EmptyState } from "../ui/EmptyState";
import { QueryBoundary } from "../ui/QueryBoundary";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { RelativeTime } from "../ui/time";
import { ServerStatus, ServerSwitch } from "./status";

const columns: Column<ServerSummary>[] = [
  {
    title: "Server",
    width: "minmax(0, 2fr)",
    showOnMobile: true,
    cell: ({ name, address, transport }) => (
      <div className="row">
        <Tile icon={transport === "stdio" ? SquareTerminal : Globe} />
        <div className="grow">
          <Link className="row-link clip" to={routePaths.server(name)}>
            {name}
          </Link>
          <div className="muted small clip">{address}</div>
        </div>
      </div>
    ),
  },
  {
    title: "Status",
    width: "minmax(0, 2fr)",
    showOnMobile: true,
    cell: (server) => (
      <div className="row">
        <ServerStatus server={server} />
        <span className="muted small clip wide-only">{server.cause ?? server.reason}</span>
      </div>
    ),
  },
  {
    title: "Tools",
    width: "190px",
    cell: ({ tally, pinned, connected }) => (
      <div className="row">
        {connected ? `${tally.offered} of ${tally.total}` : <span className="muted">not listed yet</span>}
        {tally.lostMarks ? <Badge tone="warn">{pluralize(tally.lostMarks, "mark")} lost</Badge> : null}
        {tally.changed > 0 ? (
          <Badge tone="warn">{tally.changed} changed</Badge>
        ) : (
          pinned && <Badge icon={Pin}>pinned</Badge>
        )}
      </div>
    ),
  },
  { title: "Checked", width: "100px", cell: ({ checked }) => checked && <RelativeTime time={checked} /> },
  {
    title: "On",
    width: "34px",
    cell: (server) => (
      <div className="row">
        <ServerSwitch server={server} />
      </div>
    ),
  },
];

export function ServersPage() {
  const servers = useServers();
  const addButton = usePermission("servers.create") && (
    <Link className="button primary" to="/servers/-/add">
      <Plus />
      Add server
    </Link>
  );
  return (
    <Page
      title="Servers"
      summary="Registered once, and used by name in every workflow."
      actions={servers.data?.length !== 0 && addButton}
    >
      <QueryBoundary query={servers}>
        {(rows) => (
          <Table
            label="Servers"
            columns={columns}
            rows={rows}
            getKey={(server) => server.name}
            empty={
              <EmptyState icon={Server} title="No servers yet" action={addButton}>
                Start from a preset, a URL, or the JSON in a server's README. Builders never see its credentials.
              </EmptyState>
            }
          />
        )}
      </QueryBoundary>
    </Page>
  );
}
