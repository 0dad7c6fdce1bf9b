import { useAction } from "../api/action";
import type { Hook, StoredWorkflow } from "../api/model";
import { usePermission } from "../api/session";
import { disableWorkflow, enableWorkflow, rotateWebhook } from "../api/workflows";
import { Button } from "../ui/Button";
import { CopyField } from "../ui/Code";
import { Dialog } from "../ui/Dialog";
import { FormDialog, useDialog } from "../ui/FormDialog";
import { Notice } from "../ui/Notice";
import { Schedules } from "./Schedules";

/**
 * Enables or disables the stored version's triggers. A workflow that was enabled before stays in its last environment,
 * until the user confirms a move to environment.
 */
export function Triggers({
  stored,
  environment,
  dirty,
}: {
  stored: StoredWorkflow;
  environment: string;
  dirty: boolean;
}) {
  const { name, version, enabled, workflow } = stored;
  const { dialog, open, close } = useDialog();
  const canEdit = usePermission("workflows.edit");
  const automaticTriggers = workflow.triggers?.filter((trigger) => trigger.type !== "manual") ?? [];
  const showWebhooks = (hooks: Hook[]) => open(hooks.length > 0 && <WebhooksDialog hooks={hooks} onClose={close} />);
  const currentEnvironment = stored.lastEnvironment ?? environment;
  const enable = useAction(
    () => enableWorkflow(name, version, currentEnvironment),
    (result) => showWebhooks(result.webhooks),
    "toast",
  );
  const disable = useAction(() => disableWorkflow(name), undefined, "toast");
  const upToDate = enabled?.version === version;

  function confirmMove() {
    open(
      <FormDialog
        title={`Move ${name} from ${currentEnvironment} to ${environment}?`}
        submitLabel="Move"
        submit={() => enableWorkflow(name, version, environment)}
        onDone={(result) => showWebhooks(result.webhooks)}
        onClose={close}
      >
        <p>
          The triggers of version {version} will run in {environment}. Each webhook gets a new secret, and its old one
          is refused.
        </p>
      </FormDialog>,
    );
  }

  function confirmRotation(trigger: string) {
    open(
      <FormDialog
        title={`Replace the secret of ${trigger}?`}
        submitLabel="Replace"
        danger
        submit={() => rotateWebhook(name, trigger)}
        onDone={(hook) => showWebhooks([hook])}
        onClose={close}
      >
        <p>Whoever sends the old secret is refused from now on.</p>
      </FormDialog>,
    );
  }

  return (
    <section className="stack tight">
      <h3>Triggers</h3>
      {enabled ? (
        <Notice tone="good">
          Version {enabled.version} is enabled in {enabled.environment}, and acts as {enabled.user}.
        </Notice>
      ) : (
        <p className="muted">
          {automaticTriggers.length > 0
            ? "Its triggers start nothing until it is enabled."
            : "Add a webhook or a schedule from the palette, and save, to have it start unattended."}
        </p>
      )}
      {enabled && <Schedules name={name} />}
      {canEdit && (
        <div className="row wrap">
          {automaticTriggers.length > 0 && !upToDate && (
            <Button
              variant="primary"
              disabled={dirty}
              title={dirty ? "Save first" : undefined}
              busy={enable.isPending}
              onClick={() => enable.mutate()}
            >
              Enable v{version} in {currentEnvironment}
            </Button>
          )}
          {automaticTriggers.length > 0 && environment !== currentEnvironment && (
            <Button disabled={dirty} title={dirty ? "Save first" : undefined} onClick={confirmMove}>
              Move to {environment}
            </Button>
          )}
          {enabled && (
            <Button busy={disable.isPending} onClick={() => disable.mutate()}>
              Disable
            </Button>
          )}
          {enabled &&
            automaticTriggers
              .filter((t) => t.type === "webhook")
              .map(({ id }) => (
                <Button key={id} onClick={() => confirmRotation(id)}>
                  New secret for {id}
                </Button>
              ))}
        </div>
      )}
      {dialog}
    </section>
  );
}

function WebhooksDialog({ hooks, onClose }: { hooks: Hook[]; onClose: () => void }) {
  return (
    <Dialog title="Webhooks" onClose={onClose}>
      {hooks.some((hook) => hook.secret) && <Notice tone="warn">Copy the secret now. It cannot be shown again.</Notice>}
      {hooks.map(({ trigger, path, secret }) => (
        <div key={trigger} className="stack">
          <CopyField label={`URL of ${trigger}`} text={location.origin + path} />
          {secret && <CopyField label={`Secret of ${trigger}`} text={secret} />}
        </div>
      ))}
      <p className="muted">POST the input as JSON, with the secret as a bearer token.</p>
    </Dialog>
  );
}
