import { ReactFlowProvider } from "@xyflow/react";
import { useState } from "react";
import { queryClient } from "../api/cache";
import { ApiError } from "../api/error";
import type { Catalog, StoredWorkflow, Workflow, WorkflowNode } from "../api/model";
import { startRun, useTimeline } from "../api/runs";
import { usePermission } from "../api/session";
import { fetchWorkflow } from "../api/workflows";
import type { JsonObject } from "../text/json";
import { Button } from "../ui/Button";
import { useDialog } from "../ui/FormDialog";
import { NavigationGuard } from "../ui/NavigationGuard";
import { Notice } from "../ui/Notice";
import { addItem, type PaletteItem, type Placement } from "./add";
import { Canvas } from "./Canvas";
import { findSpec } from "./catalog";
import { ChatPanel } from "./ChatPanel";
import { type Content, useDocument } from "./document";
import { type ItemRef, formatItemPath } from "./graph";
import { N8nDialog } from "./N8nDialog";
import { OverviewPanel } from "./OverviewPanel";
import { Palette } from "./Palette";
import { ItemPanel } from "./ItemPanel";
import { RunPanel } from "./RunPanel";
import { useSave } from "./save";
import { useShortcuts } from "./shortcuts";
import { Toolbar, type View } from "./Toolbar";
import { Triggers } from "./Triggers";
import { Versions } from "./Versions";
import { YamlDialog } from "./YamlDialog";
import "./editor.css";

interface Props {
  name: string;
  catalog: Catalog;
  /** The initial content and its version. */
  initial: Content & { version: number };
  /** The latest stored version, polled periodically. It never replaces the content being edited. */
  stored: StoredWorkflow | undefined;
}

export function Editor({ name, catalog, initial, stored }: Props) {
  const editable = usePermission("workflows.edit");
  const document = useDocument({ workflow: initial.workflow, source: initial.source }, initial.version);
  const { workflow, dirty } = document;
  const [view, setView] = useState<View | ItemRef>();
  const [draggedItem, setDraggedItem] = useState<PaletteItem>();
  const [environment, setEnvironment] = useState("production");
  const [runId, setRunId] = useState<string>();
  const run = useTimeline(runId);
  const modal = useDialog();
  const saving = useSave(name, document, () => setView("overview"));
  const selected = typeof view === "object" ? view : undefined;
  const item = selected && workflow[selected.list]?.[selected.index];
  const newerVersion = stored && stored.version > document.version && !saving.busy ? stored : undefined;
  const close = () => setView(undefined);
  useShortcuts({
    save: editable ? saving.save : undefined,
    ...(editable && { undo: document.undo, redo: document.redo }),
    close,
  });

  function addPaletteItem(paletteItem: PaletteItem, placement: Placement) {
    const [next, itemRef] = addItem(workflow, catalog, paletteItem, placement);
    document.edit(() => next);
    setView(itemRef);
  }

  function addCopies(list: ItemRef["list"], items: WorkflowNode[]) {
    const addCopy = (w: Workflow, template: WorkflowNode) => {
      const spec = findSpec(catalog, list, template.type);
      return spec
        ? addItem(
            w,
            catalog,
            { list, spec, template },
            { anchorIndex: w.nodes.findIndex((n) => n.tools?.includes(template.id)) },
          )[0]
        : w;
    };
    document.edit((w) => items.reduce(addCopy, w));
  }

  /** Runs the open document: by name if it equals the stored version, and inline otherwise. */
  async function startWorkflowRun(input: unknown, conversation?: string) {
    if (document.jsonErrors.length > 0) throw ApiError.invalid(document.jsonErrors);
    // A run by name uses the latest version, which may be newer than the cached one.
    const latest = stored && !dirty ? await fetchWorkflow(name).catch(() => undefined) : undefined;
    // An inline run would make another user's "effect: read" the statement of this one.
    const requiresStored =
      !editable ||
      (stored && !dirty && workflow.nodes.some(({ params }) => (params as JsonObject | undefined)?.effect === "read"));
    const isStored = latest?.version === document.version;
    if (latest && !isStored && requiresStored) {
      queryClient.setQueryData(["workflow", name], latest);
      throw new Error(`Version ${latest.version} has been saved since you opened this one. Load it, and try again.`);
    }
    return startRun(isStored || requiresStored ? name : workflow, { input, env: environment, conversation });
  }

  function showYaml() {
    const apply = (content: Content) => {
      document.replace(content);
      modal.close();
      close();
    };
    modal.open(<YamlDialog content={document.content} onApply={editable ? apply : undefined} onClose={modal.close} />);
  }

  const validationNotice = document.diagnostics.some((diagnostic) => !diagnostic.warning) && (
    <Notice tone="warn" action={<Button onClick={() => setView("overview")}>Show them</Button>}>
      The workflow has errors, so it cannot run.
    </Notice>
  );

  return (
    <div className="editor">
      <title>{`${workflow.name} · mcpblock`}</title>
      <Toolbar
        {...{ document, catalog, stored, saving }}
        environment={{ value: environment, onChange: setEnvironment }}
        onYaml={showYaml}
        onView={setView}
      />
      {newerVersion && (
        <Notice tone="warn" action={!dirty && <Button onClick={() => document.load(newerVersion)}>Load it</Button>}>
          {newerVersion.savedBy} has saved version {newerVersion.version}.
          {dirty && " When you save, you choose between theirs and yours."}
        </Notice>
      )}
      <div className="editor-body">
        {editable && (
          <Palette
            catalog={catalog}
            onDragChange={setDraggedItem}
            onPaste={() =>
              modal.open(<N8nDialog onImport={(blocks) => addCopies("nodes", blocks)} onClose={modal.close} />)
            }
            onAdd={(paletteItem) =>
              addPaletteItem(paletteItem, { anchorIndex: selected?.list === "nodes" ? selected.index : undefined })
            }
          />
        )}
        <ReactFlowProvider>
          <Canvas
            {...{ document, catalog, editable, selected, draggedItem }}
            run={run.data}
            onAdd={addPaletteItem}
            onSelect={(itemRef) => setView((current) => itemRef ?? (typeof current === "object" ? undefined : current))}
          />
        </ReactFlowProvider>
        {selected && item && (
          <ItemPanel
            key={`${formatItemPath(selected)} ${item.type}`}
            {...{ document, catalog, item, environment, editable }}
            itemRef={selected}
            onDuplicate={() => addCopies(selected.list, [item])}
            onClose={close}
          />
        )}
        {view === "overview" && (
          <OverviewPanel document={document} editable={editable} onSelect={setView} onClose={close}>
            {stored && <Triggers stored={stored} environment={environment} dirty={dirty} />}
            {stored && <Versions name={name} onOpen={editable ? document.replace : undefined} />}
            {editable && (
              <div>
                <Button onClick={saving.copy}>Save a copy</Button>
              </div>
            )}
          </OverviewPanel>
        )}
        <RunPanel
          hidden={view !== "run"}
          {...{ workflow, environment, validationNotice, start: startWorkflowRun }}
          run={runId ? run : undefined}
          onStarted={setRunId}
          onClose={close}
        />
        <ChatPanel
          hidden={view !== "chat"}
          {...{ workflow, environment, validationNotice, start: startWorkflowRun }}
          onClose={close}
        />
      </div>
      <NavigationGuard dirty={dirty} />
      {saving.dialog}
      {modal.dialog}
    </div>
  );
}
