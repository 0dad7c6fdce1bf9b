import { Eye, Pin, PinOff, Wrench } from "lucide-react";
import { useAction } from "../api/action";
import { queryClient } from "../api/cache";
import type { Api, ServerDetail } from "../api/model";
import { editServer, pinServer, unpinServer } from "../api/servers";
import { usePermission } from "../api/session";
import { EffectBadges } from "../form/toolBadges";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { useDialog } from "../ui/FormDialog";
import { RelativeTime } from "../ui/time";
import { showToast } from "../ui/toast";
import { FloorFields } from "./FloorFields";
import { needsReadMark, ReadMarkBadge, ReadMarksDialog } from "./ReadMarks";
import { ToolTable } from "./ToolTable";

export function ServerTools({ server }: { server: ServerDetail }) {
  const { name, pinned, listed, digest, settings } = server;
  const editable = usePermission("servers.update");
  const canMark = usePermission("administer");
  const modal = useDialog();
  const pin = useAction(
    () => (pinned ? unpinServer(name) : pinServer(name, { digest })),
    (updated) =>
      showToast(updated.pinned ? "Pinned. A new or changed tool is withheld until someone accepts it." : "Unpinned."),
    "toast",
  );
  const setFloors = useAction(
    (toolFloors: Record<string, Api["Floor"]>) => editServer(name, { toolFloors }),
    // The next mutation reads these toolFloors, possibly before the query has refetched.
    (saved) => queryClient.setQueryData(["server", name], saved),
    "toast",
  );
  const floors = setFloors.isPending ? setFloors.variables : settings.toolFloors;

  if (!listed)
    return (
      <div className="card">
        <EmptyState icon={Wrench} title="No tools are known yet">
          {server.caption}
        </EmptyState>
      </div>
    );
  return (
    <ToolTable
      tools={server.tools}
      aside={
        <>
          <span className="muted grow">
            {server.caption}
            {server.lastKnown && (
              <>
                . This is the last known list, read <RelativeTime time={listed} />
              </>
            )}
            .
          </span>
          {canMark && server.tools.some((tool) => tool.markable || tool.readMark) && (
            <Button icon={Eye} onClick={() => modal.open(<ReadMarksDialog server={server} onClose={modal.close} />)}>
              Mark reads
            </Button>
          )}
          {modal.dialog}
          {editable && (
            <Button icon={pinned ? PinOff : Pin} busy={pin.isPending} onClick={() => pin.mutate()}>
              {pinned ? "Unpin" : "Pin these tools"}
            </Button>
          )}
        </>
      }
      renderBadges={(tool) => (
        <>
          {tool.changed && <Badge tone="warn">changed</Badge>}
          {tool.blocked && <Badge>blocked</Badge>}
          {tool.approval === "always" && <Badge tone="warn">always asks</Badge>}
          <ReadMarkBadge tool={tool} />
          <EffectBadges tool={tool} />
        </>
      )}
      renderDetails={(tool) => (
        <>
          {needsReadMark(tool) && (
            <p className="muted">
              The server does not say whether this tool writes, so it counts as a write until an administrator marks it
              as a read.
            </p>
          )}
          {editable && (
            <FloorFields
              subject="this tool"
              value={floors?.[tool.name] ?? {}}
              onChange={(floor) => setFloors.mutate({ ...floors, [tool.name]: floor })}
            />
          )}
        </>
      )}
    />
  );
}
