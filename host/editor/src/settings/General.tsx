import { useState } from "react";
import { useAction } from "../api/action";
import { ApiError } from "../api/error";
import type { Api } from "../api/model";
import { updateSettings, useSettings } from "../api/settings";
import { Button } from "../ui/Button";
import { SecretField, TextField } from "../ui/fields";
import { Form } from "../ui/Form";
import { NavigationGuard } from "../ui/NavigationGuard";
import { QueryBoundary } from "../ui/QueryBoundary";
import { showToast } from "../ui/toast";
import { Origins } from "./Origins";
import { Plugins } from "./Plugins";

type Key = keyof Api["SettingsChange"];

export function General() {
  return (
    <>
      <QueryBoundary query={useSettings()}>{(settings) => <GeneralForm settings={settings} />}</QueryBoundary>
      <Origins />
      <Plugins />
    </>
  );
}

function GeneralForm({ settings }: { settings: Api["Settings"] }) {
  const [edits, setEdits] = useState<Partial<Record<Key, string>>>({});
  const bindField = (key: Key, stored: string | number) => ({
    path: key,
    value: edits[key] ?? String(stored),
    onChange: (text: string) => setEdits({ ...edits, [key]: text }),
  });

  function parseNumber(key: Key): number | undefined {
    const text = edits[key]?.trim();
    if (text === "" || !Number.isFinite(Number(text ?? 0)))
      throw ApiError.invalid([{ path: key, message: "must be a number" }]);
    return text === undefined ? undefined : Number(text);
  }
  const save = useAction(
    async () =>
      updateSettings({
        publicUrl: edits.publicUrl,
        notifyUrl: edits.notifyUrl || undefined,
        retentionDays: parseNumber("retentionDays"),
        sessionHoldMinutes: parseNumber("sessionHoldMinutes"),
      }),
    () => {
      setEdits({});
      showToast("Settings saved.");
    },
  );
  const disableNotifications = useAction(() => updateSettings({ notifyUrl: "" }), undefined, "toast");
  const dirty = Object.keys(edits).length > 0;
  return (
    <div className="card padded">
      <Form
        action={save}
        buttons={
          <Button type="submit" variant="primary" disabled={!dirty} busy={save.isPending}>
            Save
          </Button>
        }
      >
        <div className="columns">
          <TextField
            label="Public URL"
            placeholder={location.origin}
            help="What the links in notices start with."
            {...bindField("publicUrl", settings.publicUrl)}
          />
          <SecretField
            label="Webhook for notices"
            {...bindField("notifyUrl", "")}
            help={
              settings.notifyOrigin ? (
                <>
                  Notices go to {settings.notifyOrigin}.{" "}
                  <button type="button" className="link" onClick={() => disableNotifications.mutate()}>
                    Stop sending them
                  </button>
                </>
              ) : (
                "Told when an approval waits. The URL is kept as a secret."
              )
            }
          />
        </div>
        <div className="columns">
          <TextField
            label="Keep runs and history (days)"
            inputMode="decimal"
            help="0 keeps them for ever."
            {...bindField("retentionDays", settings.retentionDays)}
          />
          <TextField
            label="Hold sessions while waiting (minutes)"
            inputMode="decimal"
            help="How long a run that waits for a person keeps its MCP sessions."
            {...bindField("sessionHoldMinutes", settings.sessionHoldMinutes)}
          />
        </div>
      </Form>
      <NavigationGuard dirty={dirty} />
    </div>
  );
}
