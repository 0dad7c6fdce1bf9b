import type { ParamField } from "../api/model";
import { useServers } from "../api/servers";
import { asObject, toDisplayString, mapValues, parseJson } from "../text/json";
import type { FieldProps } from "../ui/Field";
import {
  TextAreaField,
  type ControlledProps,
  CheckboxGroupField,
  LinesField,
  SelectField,
  SwitchField,
  TextField,
} from "../ui/fields";
import { PairsField } from "../ui/PairsField";
import { ConnectionField } from "./ConnectionField";
import { JsonField } from "./JsonField";
import { toStringList } from "./params";

const jsonNumberPattern = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** The control for one param. An empty control unsets the param, so that its default applies. */
export function ParamInput({
  field,
  path,
  value,
  onChange,
}: ControlledProps<unknown> & { field: ParamField; path: string }) {
  const fieldProps = { label: field.label, help: field.help, required: field.required, path };
  const placeholder = field.placeholder ?? toDisplayString(field.default);
  const textProps = {
    value: toDisplayString(value),
    onChange: (inputText: string) => onChange(inputText || undefined),
  };
  const current = value ?? field.default;

  switch (field.kind) {
    case "longText":
      return <TextAreaField {...fieldProps} {...textProps} className="input" placeholder={placeholder} />;
    case "number":
    case "integer":
      return (
        <TextField
          {...fieldProps}
          {...textProps}
          inputMode="decimal"
          placeholder={placeholder}
          onChange={(inputText) =>
            onChange(jsonNumberPattern.test(inputText) ? parseJson(inputText) : inputText || undefined)
          }
        />
      );
    case "boolean":
      return <SwitchField {...fieldProps} value={current === true} onChange={onChange} />;
    case "choice": {
      const unsetOptions =
        field.default === undefined ? [{ value: "", label: field.required ? "Choose…" : "Not set" }] : [];
      return (
        <SelectField
          {...fieldProps}
          {...textProps}
          value={toDisplayString(current)}
          options={[...unsetOptions, ...(field.options ?? [])]}
        />
      );
    }
    case "list":
    case "tools":
      return field.options?.length ? (
        <CheckboxGroupField {...fieldProps} options={field.options} value={toStringList(current)} onChange={onChange} />
      ) : (
        <LinesField
          {...fieldProps}
          placeholder="One a line"
          value={toStringList(value)}
          onChange={(items) => onChange(items.length > 0 ? items : undefined)}
        />
      );
    case "pairs":
      return (
        <PairsField
          {...fieldProps}
          value={mapValues(asObject(value), toDisplayString)}
          onChange={(pairs) => onChange(Object.keys(pairs).length > 0 ? pairs : undefined)}
        />
      );
    case "json":
      return (
        <JsonField
          {...fieldProps}
          placeholder={placeholder}
          sample={field.placeholder}
          value={value}
          onChange={onChange}
        />
      );
    case "connection":
      return <ConnectionField {...fieldProps} {...textProps} />;
    case "server":
      return <ServerField {...fieldProps} {...textProps} />;
    default:
      return <TextField {...fieldProps} {...textProps} placeholder={placeholder} />;
  }
}

function ServerField(props: FieldProps & ControlledProps<string>) {
  const options = useServers().data?.map((s) => ({
    value: s.name,
    label: s.status === "active" ? s.name : `${s.name} (${s.status})`,
  }));
  return options ? (
    <SelectField {...props} options={[{ value: "", label: "None" }, ...options]} />
  ) : (
    <TextField {...props} />
  );
}
