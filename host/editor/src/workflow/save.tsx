import { useState } from "react";
import { useNavigate } from "react-router";
import { queryClient } from "../api/cache";
import { ApiError, getErrorStatus } from "../api/error";
import type { StoredWorkflow } from "../api/model";
import { fetchWorkflow, saveWorkflow } from "../api/workflows";
import { routePaths } from "../shell/paths";
import { useDialog } from "../ui/FormDialog";
import { skipGuard } from "../ui/NavigationGuard";
import { NameDialog } from "../ui/NameDialog";
import { showToast } from "../ui/toast";
import { ConflictDialog } from "./ConflictDialog";
import type { WorkflowDocument } from "./document";

/** Saves the document opened as name, and opens a conflict dialog if another user has saved a newer version. */
export function useSave(name: string, document: WorkflowDocument, onInvalid: () => void) {
  const navigate = useNavigate();
  const { dialog, open, close } = useDialog();
  const [busy, setBusy] = useState(false);
  const { content } = document;

  async function saveAs(saveName: string, base: number) {
    if (document.jsonErrors.length > 0) throw ApiError.invalid(document.jsonErrors);
    const stored = await saveWorkflow({
      source: content.source,
      workflow: { ...content.workflow, name: saveName },
      base,
    });
    if (saveName === name) document.rebase(content, stored.version);
    if (saveName !== name || document.version === 0)
      await navigate(routePaths.workflow(saveName), { ...skipGuard, replace: saveName === name });
    showToast(`Saved as version ${stored.version}.`);
  }

  function copy(title = "Save a copy", suggestion = `${name} copy`) {
    open(
      <NameDialog
        title={title}
        submitLabel="Save"
        suggestion={suggestion}
        submit={(saveName) => saveAs(saveName, 0)}
        onClose={close}
      />,
    );
  }

  function openConflictDialog(remoteVersion: StoredWorkflow, overwrite: () => void) {
    function loadTheirs() {
      document.load(remoteVersion);
      close();
      showToast("Their version is on the canvas. Undo brings yours back.");
    }
    open(
      <ConflictDialog
        localContent={content}
        remoteVersion={remoteVersion}
        onOverwrite={overwrite}
        onLoadTheirs={loadTheirs}
        onCopy={() => copy()}
        onClose={close}
      />,
    );
  }

  async function saveWithBase(base: number) {
    const targetName = content.workflow.name;
    close();
    setBusy(true);
    try {
      await saveAs(targetName, base);
    } catch (error) {
      if (getErrorStatus(error) === 409 && targetName !== name) {
        copy(`Another workflow is named "${targetName}"`, `${targetName} copy`);
      } else if (getErrorStatus(error) === 409) {
        await fetchWorkflow(targetName).then(
          (remoteVersion) => openConflictDialog(remoteVersion, () => saveWithBase(remoteVersion.version)),
          () => copy("This workflow is gone. Save it anew?", targetName),
        );
      } else if (error instanceof ApiError && error.diagnostics.length > 0) {
        onInvalid();
        showToast("Not saved: mend the errors first.", "bad");
      } else {
        showToast(`Not saved: ${(error as Error).message}`, "bad");
      }
    }
    setBusy(false);
    void queryClient.invalidateQueries();
  }

  // Changing the name in the YAML source creates a new workflow.
  const save = () => busy || saveWithBase(content.workflow.name === name ? document.version : 0);
  return { save, copy: () => copy(), busy, dialog };
}
