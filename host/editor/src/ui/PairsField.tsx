import { Plus, X } from "lucide-react";
import { createOrderedObject } from "../text/json";
import { Button, IconButton } from "./Button";
import { useDraft } from "./draft";
import { Field, type FieldProps } from "./Field";
import type { ControlledProps } from "./fields";

type Pair = [name: string, value: string];

interface Props extends FieldProps, ControlledProps<Record<string, string>> {
  secret?: boolean;
  valuePlaceholder?: (name: string) => string;
}

export function PairsField({ value, onChange, secret, valuePlaceholder, ...field }: Props) {
  const [pairs, setPairs] = useDraft(
    value,
    onChange,
    (object): Pair[] => Object.entries(object),
    (entries) => createOrderedObject(entries.filter(([name, text]) => name || text)),
  );
  const isDuplicate = (name: string, i: number) => name !== "" && pairs.findLastIndex(([other]) => other === name) > i;
  return (
    <Field {...field}>
      {(control) => (
        <fieldset className="stack tight" {...control}>
          {pairs.map(([name, text], i) => (
            <div key={i}>
              <div className="row">
                <input
                  className="input mono"
                  aria-label={`Name ${i + 1}`}
                  placeholder="Name"
                  value={name}
                  onChange={(e) => setPairs(pairs.with(i, [e.target.value, text]))}
                />
                <input
                  className="input mono"
                  aria-label={`Value ${i + 1}`}
                  placeholder={valuePlaceholder?.(name) ?? "Value"}
                  value={text}
                  type={secret ? "password" : "text"}
                  autoComplete={secret ? "new-password" : "off"}
                  onChange={(e) => setPairs(pairs.with(i, [name, e.target.value]))}
                />
                <IconButton label={`Remove ${name}`} icon={X} onClick={() => setPairs(pairs.toSpliced(i, 1))} />
              </div>
              {isDuplicate(name, i) && (
                <p className="field-note" data-tone="warn">
                  A later row has this name, and replaces this one.
                </p>
              )}
            </div>
          ))}
          <div>
            <Button icon={Plus} onClick={() => setPairs([...pairs, ["", ""]])}>
              Add
            </Button>
          </div>
        </fieldset>
      )}
    </Field>
  );
}
