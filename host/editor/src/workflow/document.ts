import { useCallback, useMemo, useState } from "react";
import type { StoredWorkflow, Workflow } from "../api/model";
import { useValidation } from "../api/workflows";
import { findInvalidJson } from "../form/params";
import { isJsonEqual } from "../text/json";
import type { Diagnostic } from "../ui/diagnostics";
import { useDebounced } from "../ui/time";
import { useUndoable } from "./undo";

/** A workflow, and the YAML source whose comments and formatting are preserved. */
export interface Content {
  workflow: Workflow;
  source: string;
}

export type Edit = (change: (workflow: Workflow) => Workflow, key?: string) => void;

/** The state of the workflow being edited. version is the stored base version, or 0 for a new workflow. */
export function useDocument(initial: Content, initialVersion: number) {
  const { value: content, change, undo, redo } = useUndoable(initial);
  const [base, setBase] = useState({ content: initial, version: initialVersion });
  const edit: Edit = useCallback((apply, key) => change((c) => ({ ...c, workflow: apply(c.workflow) }), key), [change]);

  const { workflow } = content;
  const validation = useValidation(useDebounced(workflow, 250));
  const jsonErrors = useMemo(() => findInvalidJson(workflow, ""), [workflow]);
  const diagnostics: Diagnostic[] = [
    ...jsonErrors,
    ...(validation.data ?? []).filter((p) => !jsonErrors.some((u) => u.path === p.path)),
  ];

  return {
    content,
    workflow,
    version: base.version,
    dirty: content.source !== base.content.source || !isJsonEqual(workflow, base.content.workflow),
    diagnostics,
    jsonErrors,
    edit,
    undo,
    redo,
    /** Replaces the content as one undoable step. */
    replace: (next: Content) => change(() => next),
    /** Loads a stored version as the new base. Undo restores the previous content. */
    load({ workflow: storedWorkflow, source, version }: StoredWorkflow) {
      change(() => ({ workflow: storedWorkflow, source }));
      setBase({ content: { workflow: storedWorkflow, source }, version });
    },
    /** Records stored and version as the new base. */
    rebase: (stored: Content, version: number) => setBase({ content: stored, version }),
  };
}

export type WorkflowDocument = ReturnType<typeof useDocument>;
