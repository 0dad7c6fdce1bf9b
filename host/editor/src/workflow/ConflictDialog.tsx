import type { StoredWorkflow } from "../api/model";
import { useYaml } from "../api/workflows";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Diff } from "../ui/Diff";
import { QueryBoundary } from "../ui/QueryBoundary";
import { RelativeTime } from "../ui/time";
import type { Content } from "./document";

interface Props {
  localContent: Content;
  remoteVersion: StoredWorkflow;
  onOverwrite: () => void;
  onLoadTheirs: () => void;
  onCopy: () => void;
  onClose: () => void;
}

export function ConflictDialog({ localContent, remoteVersion, onOverwrite, onLoadTheirs, onCopy, onClose }: Props) {
  return (
    <Dialog title="Someone else saved this workflow" wide onClose={onClose}>
      <p>
        <strong>{remoteVersion.savedBy}</strong> saved version {remoteVersion.version}{" "}
        <RelativeTime time={remoteVersion.saved} />. Saving yours would remove the lines marked − and add those marked
        +. Their version stays in the list of versions either way.
      </p>
      <QueryBoundary query={useYaml(localContent)}>
        {(yaml) => <Diff before={remoteVersion.source} after={yaml} />}
      </QueryBoundary>
      <div className="actions">
        <Button onClick={onLoadTheirs}>Load theirs</Button>
        <Button onClick={onCopy}>Save mine as a copy</Button>
        <Button variant="danger" onClick={onOverwrite}>
          Save mine over theirs
        </Button>
      </div>
    </Dialog>
  );
}
