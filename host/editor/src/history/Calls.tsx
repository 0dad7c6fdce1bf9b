import { Download, History } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { type CallFilter, buildExportUrl, useCalls } from "../api/history";
import type { Call } from "../api/model";
import { useServers } from "../api/servers";
import { CallDetails } from "../runs/CallEntry";
import { StatusBadge } from "../runs/RunStatus";
import { routePaths } from "../shell/paths";
import { formatDuration, formatDateTime } from "../text/format";
import { EscapedText } from "../ui/Code";
import { Dialog } from "../ui/Dialog";
import { EmptyState } from "../ui/EmptyState";
import { toNameOptions, SearchBox, Select } from "../ui/fields";
import { QueryBoundary } from "../ui/QueryBoundary";
import { type Column, Table } from "../ui/Table";
import { RelativeTime, useDebounced } from "../ui/time";
import { Activity } from "./Activity";

const statuses: Call["status"][] = ["succeeded", "failed", "refused", "unknown", "pending", "retrying"];

/** The selectable time ranges, each with the bucket size (minutes) and bucket count of its chart. */
const timeRanges = [
  { value: "", label: "Any time", minutes: 24 * 60, count: 30, rangeLabel: "last 30 days" },
  { value: "hour", label: "Last hour", minutes: 2, count: 30, rangeLabel: "last hour" },
  { value: "day", label: "Last day", minutes: 60, count: 24, rangeLabel: "last day" },
  { value: "week", label: "Last week", minutes: 6 * 60, count: 28, rangeLabel: "last week" },
] as const;

/** The call history of one server, with charts, or of all servers. */
export function Calls({ server: fixedServer }: { server?: string }) {
  const [server, setServer] = useState(fixedServer ?? "");
  const [tool, setTool] = useState("");
  const [status, setStatus] = useState("");
  const [{ timeRange, since }, setTimeFilter] = useState<{ timeRange: (typeof timeRanges)[number]; since?: string }>({
    timeRange: timeRanges[0],
  });
  const [selected, setSelected] = useState<Call>();
  const filter: CallFilter = {
    server: server || undefined,
    tool: useDebounced(tool.trim(), 250) || undefined,
    status: statuses.find((s) => s === status),
    since,
  };
  const calls = useCalls(filter);
  const servers = useServers();

  function handleSelect(value: string) {
    const nextRange = timeRanges.find((s) => s.value === value) ?? timeRanges[0];
    setTimeFilter({
      timeRange: nextRange,
      since: value ? new Date(Date.now() - nextRange.minutes * nextRange.count * 60_000).toISOString() : undefined,
    });
  }

  const columns: Column<Call>[] = [
    {
      title: "Tool",
      width: "minmax(0, 2fr)",
      showOnMobile: true,
      cell: (call) => (
        <>
          <button type="button" className="row-link clip mono" onClick={() => setSelected(call)}>
            <EscapedText>{call.tool}</EscapedText>
          </button>
          {!fixedServer && <div className="muted small clip">{call.server ?? call.address ?? call.block}</div>}
        </>
      ),
    },
    {
      title: "Status",
      width: "minmax(0, 1.5fr)",
      showOnMobile: true,
      cell: (call) => (
        <div className="row">
          <StatusBadge status={call.status} />
          <span className="muted small clip">{call.code}</span>
        </div>
      ),
    },
    { title: "Duration", width: "80px", cell: (call) => call.sent && formatDuration(call.duration) },
    {
      title: "Called by",
      cell: (call) => (
        <>
          <div className="clip">{call.user}</div>
          <div className="muted small clip">{call.workflow}</div>
        </>
      ),
    },
    { title: "Approved by", cell: ({ decision }) => decision?.approved && <div className="clip">{decision.by}</div> },
    { title: "Time", width: "110px", cell: (call) => <RelativeTime time={call.started} /> },
  ];
  return (
    <>
      <div className="row wrap">
        <SearchBox label="A tool's exact name" value={tool} onChange={setTool} />
        {!fixedServer && (
          <Select
            aria-label="Server"
            options={toNameOptions(servers.data, "All servers")}
            value={server}
            onChange={setServer}
          />
        )}
        <Select
          aria-label="Status"
          options={[{ value: "", label: "Any status" }, ...statuses.map((value) => ({ value }))]}
          value={status}
          onChange={setStatus}
        />
        <Select aria-label="Time" options={[...timeRanges]} value={timeRange.value} onChange={handleSelect} />
        <span className="grow" />
        <a className="button" href={buildExportUrl(filter)} download="history.jsonl">
          <Download />
          Export
        </a>
      </div>
      {server && <Activity server={server} {...timeRange} />}
      <QueryBoundary query={calls}>
        {(rows) => (
          <Table
            label="Calls"
            columns={columns}
            rows={rows}
            getKey={(c) => [c.run, c.node, c.turn, c.position].join()}
            onEndReached={calls.loadMore}
            empty={<EmptyState icon={History} title={tool || status || since ? "No call matches" : "No calls yet"} />}
          />
        )}
      </QueryBoundary>
      {selected && (
        <Dialog title={`Call of ${selected.tool}`} onClose={() => setSelected(undefined)}>
          <div className="row wrap">
            <StatusBadge status={selected.status} />
            <span className="muted grow">{formatDateTime(selected.started)}</span>
            {selected.workflow && <Link to={routePaths.run(selected.run)}>See the run, with the result</Link>}
          </div>
          <CallDetails call={selected} />
        </Dialog>
      )}
    </>
  );
}
