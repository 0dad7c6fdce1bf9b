import { Fragment, type ReactNode, useState } from "react";
import type { ParamField } from "../api/model";
import { asObject, toDisplayString, type JsonObject } from "../text/json";
import { Button } from "../ui/Button";
import { Field } from "../ui/Field";
import { Collapsible } from "../ui/Collapsible";
import type { Diagnostic } from "../ui/diagnostics";
import { ParamInput } from "./ParamInput";
import { applyParamChanges, isFieldVisible, type HiddenValues } from "./params";

interface Props {
  fields: ParamField[];
  params: JsonObject;
  diagnostics: Diagnostic[];
  /** The path of params, with a trailing dot. */
  prefix: string;
  /** path identifies the changed field, so that consecutive keystrokes coalesce into one undo step. */
  onChange: (params: JsonObject, path?: string) => void;
  /** Renders a field of kind "tools", visible or not, in forms that can query a server for its tools. */
  renderTools?: (field: ParamField, applyChanges: (changes: JsonObject) => void) => ReactNode;
}

/** A generic params form, generated from fields. */
export function ParamsForm({ fields, params, diagnostics, prefix, onChange, renderTools }: Props) {
  const [hiddenValues] = useState<HiddenValues>(new Map());
  const setParam = (key: string, value: unknown, path = prefix + key) =>
    onChange(applyParamChanges(fields, params, { [key]: value }, hiddenValues), path);
  const hasValue = (field: ParamField) => params[field.key] != null;
  const hasDiagnostics = (field: ParamField) =>
    diagnostics.some((p) => `${p.path}.`.startsWith(`${prefix}${field.key}.`));
  const visibleFields = fields.filter((f) => isFieldVisible(f, fields, params) || (f.kind === "tools" && renderTools));
  const advanced = visibleFields.filter((f) => f.advanced);
  // A key that is unknown, or whose field is hidden, is still rendered with its diagnostics.
  const unknownKeys = Object.keys(params).filter(
    (key) => !fields.some((f) => f.key === key && isFieldVisible(f, fields, params)),
  );

  function renderField(field: ParamField) {
    const path = prefix + field.key;
    if (field.kind === "tools" && renderTools)
      return (
        <Fragment key={path}>
          {renderTools(field, (changes) => onChange(applyParamChanges(fields, params, changes, hiddenValues)))}
        </Fragment>
      );
    if (field.kind !== "object") {
      return (
        <ParamInput
          key={path}
          field={field}
          path={path}
          value={params[field.key]}
          onChange={(value) => setParam(field.key, value)}
        />
      );
    }
    return (
      <fieldset key={path} className="field">
        <legend className="field-label">{field.label}</legend>
        <div className="group stack">
          <ParamsForm
            fields={field.fields ?? []}
            params={asObject(params[field.key])}
            diagnostics={diagnostics}
            prefix={`${path}.`}
            onChange={(nestedParams, changedPath) => setParam(field.key, nestedParams, changedPath)}
          />
        </div>
      </fieldset>
    );
  }

  return (
    <>
      {unknownKeys.map((key) => (
        <Field key={key} label={fields.find((f) => f.key === key)?.label ?? key} path={prefix + key}>
          {(control) => (
            <div className="row">
              <input className="input mono" readOnly value={toDisplayString(params[key])} {...control} />
              <Button onClick={() => setParam(key, undefined)}>Remove</Button>
            </div>
          )}
        </Field>
      ))}
      {visibleFields.filter((f) => !f.advanced).map(renderField)}
      {advanced.length > 0 && (
        <Collapsible title="More options" autoOpen={advanced.some((f) => hasValue(f) || hasDiagnostics(f))}>
          {advanced.map(renderField)}
        </Collapsible>
      )}
    </>
  );
}
