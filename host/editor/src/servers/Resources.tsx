import { Files } from "lucide-react";
import type { Api } from "../api/model";
import { Badge } from "../ui/Badge";
import { EmptyState } from "../ui/EmptyState";
import { type Column, Table } from "../ui/Table";

const columns: Column<Api["Resource"]>[] = [
  {
    title: "Resource",
    showOnMobile: true,
    cell: ({ name, description }) => (
      <>
        <div className="clip">
          <strong>{name}</strong>
        </div>
        <div className="muted small clip" title={description}>
          {description}
        </div>
      </>
    ),
  },
  {
    title: "URI",
    showOnMobile: true,
    cell: ({ uri }) => (
      <div className="mono clip" title={uri}>
        {uri}
      </div>
    ),
  },
  {
    title: "Type",
    width: "220px",
    cell: ({ mimeType, template }) => (
      <div className="row">
        <span className="clip">{mimeType}</span>
        {template && <Badge>template</Badge>}
      </div>
    ),
  },
];

export function Resources({ resources }: { resources: Api["Resource"][] }) {
  return (
    <Table
      label="Resources"
      columns={columns}
      rows={resources}
      getKey={(r) => r.uri}
      empty={
        <EmptyState icon={Files} title="No resources">
          The server has listed none.
        </EmptyState>
      }
    />
  );
}
