import { useState } from "react";
import { useAction } from "../api/action";
import type { Api, ServerDetail } from "../api/model";
import { acceptChanges } from "../api/servers";
import { usePermission } from "../api/session";
import { formatJson } from "../text/json";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { EscapedText } from "../ui/Code";
import { Diff } from "../ui/Diff";
import { Notice } from "../ui/Notice";

const descriptions: Record<Api["DifferenceKind"], string> = {
  added: "New since the tools were pinned. It is withheld until accepted.",
  changed: "Not as it was pinned. It is withheld until accepted.",
  removed: "The server no longer has it.",
  softened: "It was a write and now claims to be safer. It counts as a write until accepted.",
};

const changesPerPage = 20;

export function Changes({ server }: { server: ServerDetail }) {
  // Snapshot the reviewed digest, so that a concurrent change to the tool list is never accepted unreviewed.
  const [{ digest, differences }, setReviewed] = useState(server);
  const [visibleCount, setVisibleCount] = useState(changesPerPage);
  const editable = usePermission("servers.update");
  const accept = useAction((tools?: string[]) => acceptChanges(server.name, { digest, tools }), setReviewed, "toast");
  return (
    <>
      {digest !== server.digest && (
        <Notice tone="warn" action={<Button onClick={() => setReviewed(server)}>Show</Button>}>
          The tools have changed again.
        </Notice>
      )}
      {differences.slice(0, visibleCount).map(({ tool, kind, pinned, now }) => (
        <section key={tool} className="card padded stack tight" aria-label={tool}>
          <div className="row wrap">
            <h3 className="mono prose">
              <EscapedText>{tool}</EscapedText>
            </h3>
            <Badge tone="warn">{kind}</Badge>
            <span className="muted grow">{descriptions[kind]}</span>
            {editable && <Button onClick={() => accept.mutate([tool])}>Accept</Button>}
          </div>
          <Diff before={formatJson(kind === "softened" ? now : pinned)} after={formatJson(now)} />
        </section>
      ))}
      <div className="actions">
        {differences.length > visibleCount && (
          <Button onClick={() => setVisibleCount(visibleCount + changesPerPage)}>Show more</Button>
        )}
        {editable && differences.length > 1 && (
          <Button variant="primary" busy={accept.isPending} onClick={() => accept.mutate(undefined)}>
            Accept all {differences.length}
          </Button>
        )}
      </div>
    </>
  );
}
