import { Globe, type LucideIcon, Package, SquareTerminal } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import type { ServerDraft } from "../api/model";
import { addServer, testDraft, usePresets } from "../api/servers";
import { usePermission } from "../api/session";
import { routePaths } from "../shell/paths";
import { isJsonEqual } from "../text/json";
import { Tile } from "../ui/Badge";
import { FormDialog, useDialog } from "../ui/FormDialog";
import { skipGuard } from "../ui/NavigationGuard";
import { Notice, Warnings } from "../ui/Notice";
import { Page } from "../ui/Page";
import { createPresetDraft } from "./draft";
import { ConfigImport } from "./ConfigImport";
import { ServerForm } from "./ServerForm";

interface ServerTemplate {
  key: string;
  label: string;
  summary: string;
  icon: LucideIcon;
  draft: ServerDraft;
}

const remote: ServerTemplate = {
  key: "remote",
  label: "Remote server",
  summary: "Any URL, over HTTP or SSE",
  icon: Globe,
  draft: { name: "", url: "" },
};
const local: ServerTemplate = {
  key: "local",
  label: "Local server",
  summary: "A program that mcpblock starts",
  icon: SquareTerminal,
  draft: { name: "", command: { path: "" } },
};

export function AddServerPage() {
  const presets = usePresets().data ?? [];
  const navigate = useNavigate();
  const canStartLocal = usePermission("servers.local");
  const [initial, setInitial] = useState({ draft: remote.draft, count: 0, pasted: false, notes: [] as string[] });
  const [draft, setDraft] = useState(initial.draft);
  const { dialog, open, close } = useDialog();
  const dirty = initial.pasted || !isJsonEqual(draft, initial.draft);
  const preset = presets.find(({ id }) => id === draft.preset);
  const templates = [
    remote,
    local,
    ...presets.map((p): ServerTemplate => ({ ...p, key: p.id, icon: Package, draft: createPresetDraft(p) })),
  ];

  function resetDraft(initialDraft: ServerDraft, notes?: string[]) {
    setInitial({ draft: initialDraft, count: initial.count + 1, pasted: notes !== undefined, notes: notes ?? [] });
    setDraft(initialDraft);
  }

  function handleSelect({ label, draft: initialDraft }: ServerTemplate) {
    if (!dirty) return resetDraft(initialDraft);
    open(
      <FormDialog
        title={`Start again, from ${label}?`}
        submitLabel="Start again"
        danger
        submit={async () => resetDraft(initialDraft)}
        onClose={close}
      >
        <p>What you have filled in is cleared.</p>
      </FormDialog>,
    );
  }

  return (
    <Page title="Add server" back={["/servers", "Servers"]} narrow>
      <div className="presets">
        {templates
          .filter((serverTemplate) => canStartLocal || !serverTemplate.draft.command)
          .map((serverTemplate) => (
            <button
              key={serverTemplate.key}
              type="button"
              className="card row preset"
              title={serverTemplate.summary}
              aria-pressed={serverTemplate.key === (draft.preset ?? (draft.command ? local : remote).key)}
              onClick={() => handleSelect(serverTemplate)}
            >
              <Tile icon={serverTemplate.icon} tone={serverTemplate.draft.preset ? "good" : "accent"} />
              <span className="grow">
                <strong className="clip">{serverTemplate.label}</strong>
                <span className="muted small clip">{serverTemplate.summary}</span>
              </span>
            </button>
          ))}
      </div>
      <ConfigImport onFill={resetDraft} />
      <Warnings messages={initial.notes} />
      {preset && (
        <Notice>
          {preset.label} needs {preset.needs}.{" "}
          <a href={preset.docs} target="_blank" rel="noreferrer">
            Its documentation
          </a>
        </Notice>
      )}
      <ServerForm
        key={initial.count}
        value={draft}
        onChange={setDraft}
        dirty={dirty}
        onTest={() => testDraft(withExplicitAuth(draft))}
        onSave={() =>
          addServer(withExplicitAuth(draft)).then(({ name }) => navigate(routePaths.server(name), skipGuard))
        }
      />
      {dialog}
    </Page>
  );
}

/** Sets auth.type to "none" if it is unset, because the preset would otherwise apply its default authentication. */
function withExplicitAuth(draft: ServerDraft): ServerDraft {
  return draft.preset && !draft.command && !draft.auth && !draft.connection
    ? { ...draft, auth: { type: "none" } }
    : draft;
}
