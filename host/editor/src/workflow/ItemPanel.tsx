import { CopyPlus, Trash2 } from "lucide-react";
import { useState } from "react";
import type { Catalog, WorkflowNode } from "../api/model";
import { Help } from "../form/Help";
import { JsonField } from "../form/JsonField";
import { ParamsForm } from "../form/ParamsForm";
import { ToolsField } from "../form/ToolsField";
import { asObject, InvalidJson } from "../text/json";
import { Button, IconButton } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { UnhandledDiagnostics, DiagnosticScope, selectDiagnostics } from "../ui/diagnostics";
import { Tabs } from "../ui/Tabs";
import { showToast } from "../ui/toast";
import { getTileProps, findSpec } from "./catalog";
import type { WorkflowDocument } from "./document";
import { type ItemRef, patchItem, formatItemPath, removeItem, renameItem } from "./graph";
import { IdField } from "./IdField";
import { fixPositions } from "./layout";
import { Links } from "./Links";
import { Panel } from "./Panel";

interface Props {
  document: WorkflowDocument;
  catalog: Catalog;
  itemRef: ItemRef;
  item: WorkflowNode;
  environment: string;
  editable: boolean;
  onDuplicate: () => void;
  onClose: () => void;
}

/** The params, links and help of the selected node or trigger. */
export function ItemPanel({ document, catalog, itemRef, item, environment, editable, onDuplicate, onClose }: Props) {
  const { workflow, edit } = document;
  const spec = findSpec(catalog, itemRef.list, item.type);
  const [selectedTab, setTab] = useState<"params" | "links" | "json" | "help">("params");
  const tab = selectedTab === "params" && (!spec || item.params instanceof InvalidJson) ? "json" : selectedTab;
  const params = asObject(item.params);
  const diagnostics = selectDiagnostics(formatItemPath(itemRef), document.diagnostics);
  const example = spec?.examples?.find((e) => Object.keys(asObject(e.params)).length > 0);

  const setParams = (next: unknown, path?: string) =>
    edit((w) => patchItem(w, itemRef, { params: next }), path && `${formatItemPath(itemRef)}.${path}`);
  function applyExample(next: unknown) {
    setParams(next);
    setTab("params");
    showToast("Example applied. Change what differs for you.");
  }
  function remove() {
    edit((w) => removeItem(fixPositions(w), itemRef));
    onClose();
  }

  return (
    <Panel
      title={item.id}
      summary={spec?.label ?? item.type}
      tile={getTileProps(itemRef.list, spec)}
      preserveFocus
      onClose={onClose}
      actions={
        editable && (
          <>
            {spec && <IconButton label="Duplicate" icon={CopyPlus} onClick={onDuplicate} />}
            <IconButton label="Delete" icon={Trash2} onClick={remove} />
          </>
        )
      }
    >
      <Tabs
        value={tab}
        onChange={setTab}
        tabs={{ params: "Params", ...(itemRef.list === "nodes" && { links: "Links" }), json: "JSON", help: "Help" }}
      />
      <div className="panel-body" role="tabpanel">
        <fieldset className="stack" disabled={!editable}>
          <DiagnosticScope diagnostics={diagnostics}>
            {tab !== "help" && <UnhandledDiagnostics />}
            {tab === "params" && spec && (
              <>
                {example && Object.keys(params).length === 0 && (
                  <Notice
                    tone="accent"
                    action={
                      <Button variant="primary" onClick={() => applyExample(example.params)}>
                        Apply example
                      </Button>
                    }
                  >
                    <strong>Start from an example</strong>
                    {`\n${example.title}`}
                  </Notice>
                )}
                <IdField
                  id={item.id}
                  usedIds={workflow[itemRef.list]?.map((other) => other.id) ?? []}
                  help={
                    spec.subBlock
                      ? "The model sees it before each tool's name, unless a registered server gives its own."
                      : undefined
                  }
                  onChange={(id) => edit((w) => renameItem(w, itemRef, id))}
                />
                <ParamsForm
                  fields={spec.fields ?? []}
                  params={params}
                  diagnostics={diagnostics}
                  prefix="params."
                  onChange={setParams}
                  renderTools={(field, applyChanges) => (
                    <ToolsField {...{ spec, field, params, environment, applyChanges }} />
                  )}
                />
              </>
            )}
            {tab === "links" && <Links document={document} catalog={catalog} index={itemRef.index} node={item} />}
            {tab === "json" && (
              <JsonField
                label="Params as JSON"
                path="params"
                placeholder="{}"
                help="Paste or edit them here; the form follows."
                value={item.params}
                onChange={(next) => setParams(next, "params")}
              />
            )}
            {tab === "help" &&
              (spec ? (
                <Help spec={spec} onApply={applyExample} />
              ) : (
                <Notice tone="warn">No plugin here describes this type.</Notice>
              ))}
          </DiagnosticScope>
        </fieldset>
      </div>
    </Panel>
  );
}
