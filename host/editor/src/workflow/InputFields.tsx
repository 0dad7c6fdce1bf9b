import { useState } from "react";
import { JsonField } from "../form/JsonField";
import { asObject, toDisplayString, isObject } from "../text/json";
import { TextAreaField, type ControlledProps } from "../ui/fields";
import type { Input } from "./inputs";

/** Edits a run's input: one text field per key that the workflow reads, or raw JSON. */
export function InputFields({ inputs, value, onChange }: ControlledProps<unknown> & { inputs: Input[] }) {
  const [jsonMode, setJsonMode] = useState(false);
  const values = asObject(value);
  const canUseFields =
    inputs.length > 0 &&
    (value === undefined || isObject(value)) &&
    Object.entries(values).every(
      ([key, member]) => typeof member === "string" && inputs.some((input) => input.key === key),
    );
  const setValue = (key: string, text: string) =>
    onChange(Object.fromEntries(Object.entries({ ...values, [key]: text }).filter(([, member]) => member)));
  const toggle = (
    <button type="button" className="link" onClick={() => setJsonMode(!jsonMode)}>
      {jsonMode ? "Edit as fields" : "Edit as JSON"}
    </button>
  );

  if (jsonMode || !canUseFields)
    return (
      <JsonField
        label="Input"
        path="input"
        placeholder="{}"
        help={<>Any JSON. {canUseFields && toggle}</>}
        value={value}
        onChange={(next) => {
          setJsonMode(true);
          onChange(next);
        }}
      />
    );
  return inputs.map(({ key, optional }, i) => (
    <TextAreaField
      key={key}
      label={key}
      className="input"
      required={!optional}
      value={toDisplayString(values[key])}
      onChange={(text) => setValue(key, text)}
      help={
        <>
          The workflow reads this text as input.{key}. {i === inputs.length - 1 && toggle}
        </>
      }
    />
  ));
}
