import { useAction } from "../api/action";
import { fetchWorkflow, useVersions } from "../api/workflows";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { QueryBoundary } from "../ui/QueryBoundary";
import { RelativeTime } from "../ui/time";
import { showToast } from "../ui/toast";
import { VirtualList } from "../ui/VirtualList";
import type { Content } from "./document";

export function Versions({ name, onOpen }: { name: string; onOpen?: (content: Content) => void }) {
  const open = useAction(
    (version: number) => fetchWorkflow(name, version),
    ({ workflow, source, version }) => {
      onOpen?.({ workflow, source });
      showToast(`Version ${version} is on the canvas. Save to make it the latest.`);
    },
    "toast",
  );
  return (
    <section className="stack tight">
      <h3>Versions</h3>
      <QueryBoundary query={useVersions(name)}>
        {(versions) => (
          <VirtualList items={versions} getKey={(v) => String(v.version)} rowHeight={40} className="versions">
            {({ version, savedBy, saved, enabled }) => (
              <div className="row">
                <strong>v{version}</strong>
                <span className="grow clip muted">
                  {savedBy}, <RelativeTime time={saved} />
                </span>
                {enabled?.version === version && <Badge tone="good">enabled</Badge>}
                {onOpen && (
                  <Button aria-label={`Restore version ${version}`} onClick={() => open.mutate(version)}>
                    Restore
                  </Button>
                )}
              </div>
            )}
          </VirtualList>
        )}
      </QueryBoundary>
    </section>
  );
}
