import { PlugZap } from "lucide-react";
import { useState } from "react";
import { useAction } from "../api/action";
import type { Api, ServerDetail, ServerDraft } from "../api/model";
import { usePrefix } from "../api/servers";
import { LimitsFields } from "../settings/LimitsFields";
import { Button } from "../ui/Button";
import { type ControlledProps, TextField } from "../ui/fields";
import { Collapsible } from "../ui/Collapsible";
import { Form } from "../ui/Form";
import { NavigationGuard } from "../ui/NavigationGuard";
import { useDebounced } from "../ui/time";
import { FloorFields } from "./FloorFields";
import { LocalFields } from "./LocalFields";
import { RemoteFields } from "./RemoteFields";
import { SelectionFields } from "./SelectionFields";
import { TestOutcome } from "./TestOutcome";

interface Props extends ControlledProps<ServerDraft> {
  /** The stored server, when editing. */
  stored?: ServerDetail;
  dirty: boolean;
  onTest: () => Promise<Api["ServerReport"]>;
  onSave: () => Promise<void>;
}

export function ServerForm({ value: draft, onChange, stored, dirty, onTest, onSave }: Props) {
  const [tools, setTools] = useState(stored?.listed ? stored.tools : undefined);
  const test = useAction(onTest, (report) => report.ok && setTools(report.tools));
  const save = useAction(onSave);
  const prefix = usePrefix(useDebounced(draft.name.trim(), 200)).data;
  const updateDraft = (patch: Partial<ServerDraft>) => onChange({ ...draft, ...patch });
  const { command, floor = {}, limits = {} } = draft;
  const willRestart = stored?.state === "running";
  return (
    <div className="card padded">
      <Form
        action={{ ...save, error: test.submittedAt > save.submittedAt ? test.error : save.error }}
        buttons={
          <Button type="submit" variant="primary" busy={save.isPending}>
            {!stored ? "Add server" : save.isPending && willRestart ? "Saving… the server restarts" : "Save"}
          </Button>
        }
      >
        <TextField
          label="Name"
          path="name"
          required
          placeholder="Production GitHub"
          value={draft.name}
          onChange={(name) => updateDraft({ name })}
          help={
            draft.name && prefix ? (
              <>
                Tool prefix: <code>{prefix}</code>. A model sees a tool named search as <code>{prefix}__search</code>.
              </>
            ) : (
              "It also gives the prefix of the server's tools."
            )
          }
        />
        {command ? (
          <LocalFields
            command={command}
            variables={draft.variables ?? {}}
            storedVariables={stored?.variables ?? []}
            onChange={updateDraft}
          />
        ) : (
          <RemoteFields draft={draft} onChange={updateDraft} />
        )}
        <div>
          <Button icon={PlugZap} busy={test.isPending} onClick={() => test.mutate()}>
            Test connection
          </Button>
        </div>
        {!test.error && <TestOutcome test={test} local={command !== undefined} />}
        <SelectionFields
          tools={tools}
          value={draft.selection ?? {}}
          onChange={(selection) => updateDraft({ selection })}
        />
        <Collapsible
          title="Rules that no block can loosen"
          autoOpen={[...Object.values(floor), ...Object.values(limits)].some(Boolean)}
        >
          <FloorFields subject="every tool" value={floor} onChange={(next) => updateDraft({ floor: next })} />
          <LimitsFields value={limits} onChange={(next) => updateDraft({ limits: next })} />
        </Collapsible>
      </Form>
      <NavigationGuard dirty={dirty} />
    </div>
  );
}
