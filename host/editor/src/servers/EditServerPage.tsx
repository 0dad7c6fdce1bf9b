import { useState } from "react";
import type { ServerDetail } from "../api/model";
import { editServer, testChange } from "../api/servers";
import { routePaths } from "../shell/paths";
import { isJsonEqual } from "../text/json";
import { Page } from "../ui/Page";
import { diffDrafts, createServerDraft } from "./draft";
import { ServerForm } from "./ServerForm";
import { WithServer } from "./WithServer";

export function EditServerPage() {
  return <WithServer>{(server, redirect) => <EditServerForm server={server} redirect={redirect} />}</WithServer>;
}

function EditServerForm({ server, redirect }: { server: ServerDetail; redirect: (to: string) => void }) {
  const { name } = server;
  const [initialDraft] = useState(() => createServerDraft(server));
  const [draft, setDraft] = useState(initialDraft);
  const change = diffDrafts(initialDraft, draft);
  return (
    <Page title={`Edit ${name}`} back={[routePaths.server(name), name]} narrow>
      <ServerForm
        stored={server}
        value={draft}
        onChange={setDraft}
        dirty={!isJsonEqual(draft, initialDraft)}
        onTest={() => testChange(name, change)}
        onSave={() => editServer(name, change).then((saved) => redirect(routePaths.server(saved.name)))}
      />
    </Page>
  );
}
