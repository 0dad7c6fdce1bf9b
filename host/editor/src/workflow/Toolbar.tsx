import {
  CircleAlert,
  FileCode,
  LayoutGrid,
  MessageSquare,
  Play,
  Redo2,
  Settings2,
  TriangleAlert,
  Undo2,
} from "lucide-react";
import { Link } from "react-router";
import type { Catalog, StoredWorkflow } from "../api/model";
import { usePermission } from "../api/session";
import { EnvironmentSelect } from "../runs/EnvironmentSelect";
import { pluralize } from "../text/format";
import { Badge } from "../ui/Badge";
import { Button, IconButton } from "../ui/Button";
import type { ControlledProps } from "../ui/fields";
import { findNodeSpec } from "./catalog";
import type { WorkflowDocument } from "./document";
import { computeLayout, fixPositions } from "./layout";

export type View = "overview" | "run" | "chat";

interface Props {
  document: WorkflowDocument;
  catalog: Catalog;
  stored: StoredWorkflow | undefined;
  environment: ControlledProps<string>;
  saving: { save: () => void; busy: boolean };
  onYaml: () => void;
  onView: (view: View) => void;
}

export function Toolbar({ document, catalog, stored, environment, saving, onYaml, onView }: Props) {
  const { workflow, version, dirty, diagnostics, undo, redo, edit } = document;
  const editable = usePermission("workflows.edit");
  const runnable = usePermission("workflows.run");
  const errorCount = diagnostics.filter((p) => !p.warning).length;
  const unsaved = dirty || version === 0;
  return (
    <header className="toolbar nokey">
      <div className="row grow">
        <Link to="/workflows" className="muted">
          Workflows
        </Link>
        <span className="muted">/</span>
        <h1 className="clip">{workflow.name}</h1>
        {editable ? (
          <Badge tone={unsaved ? "warn" : "plain"}>{unsaved ? "Unsaved" : `Saved, v${version}`}</Badge>
        ) : (
          <Badge>Read only</Badge>
        )}
        {stored?.enabled && <Badge tone="good">v{stored.enabled.version} enabled</Badge>}
        {diagnostics.length > 0 && (
          <button type="button" className="link row" onClick={() => onView("overview")}>
            {errorCount > 0 ? (
              <Badge tone="bad" icon={CircleAlert}>
                {pluralize(errorCount, "error")}
              </Badge>
            ) : (
              <Badge tone="warn" icon={TriangleAlert}>
                {pluralize(diagnostics.length, "warning")}
              </Badge>
            )}
          </button>
        )}
      </div>
      <div className="toolbar-icons">
        {editable && (
          <>
            <IconButton label="Undo" icon={Undo2} disabled={!undo} onClick={undo} />
            <IconButton label="Redo" icon={Redo2} disabled={!redo} onClick={redo} />
            <IconButton
              label="Tidy up"
              icon={LayoutGrid}
              onClick={() => edit((w) => fixPositions(w, computeLayout(w.nodes)))}
            />
          </>
        )}
        <Button variant="quiet" icon={FileCode} onClick={onYaml}>
          YAML
        </Button>
        <Button variant="quiet" icon={Settings2} onClick={() => onView("overview")}>
          Workflow
        </Button>
      </div>
      <div className="row wrap">
        {runnable && <EnvironmentSelect {...environment} />}
        {editable && (
          <Button busy={saving.busy} onClick={saving.save}>
            Save
          </Button>
        )}
        {runnable && workflow.nodes.some((node) => findNodeSpec(catalog, node)?.conversational) && (
          <Button icon={MessageSquare} onClick={() => onView("chat")}>
            Chat
          </Button>
        )}
        {runnable && (
          <Button variant="primary" icon={Play} onClick={() => onView("run")}>
            Run
          </Button>
        )}
      </div>
    </header>
  );
}
