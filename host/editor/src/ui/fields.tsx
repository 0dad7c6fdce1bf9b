import { Search } from "lucide-react";
import type { ComponentProps } from "react";
import { splitLines } from "../text/format";
import { useDraft } from "./draft";
import { Field, type FieldProps } from "./Field";

export interface ControlledProps<T> {
  value: T;
  onChange: (value: T) => void;
}

export interface Option {
  value: string;
  label?: string;
  help?: string;
  disabled?: boolean;
}

/** Returns one option per item name, preceded by an empty option if emptyLabel is set. */
export function toNameOptions(items: { name: string }[] = [], emptyLabel?: string): Option[] {
  return [...(emptyLabel ? [{ value: "", label: emptyLabel }] : []), ...items.map(({ name }) => ({ value: name }))];
}

type NativeProps<Tag extends "input" | "textarea" | "select"> = Omit<ComponentProps<Tag>, "value" | "onChange">;

export function TextField({
  label,
  path,
  help,
  required,
  onChange,
  ...input
}: FieldProps & ControlledProps<string> & NativeProps<"input">) {
  return (
    <Field {...{ label, path, help, required }}>
      {(control) => (
        <input
          className="input"
          autoComplete="off"
          spellCheck={false}
          onChange={(e) => onChange(e.target.value)}
          {...control}
          {...input}
        />
      )}
    </Field>
  );
}

export function SecretField(props: ComponentProps<typeof TextField>) {
  return <TextField type="password" autoComplete="new-password" {...props} />;
}

export function TextAreaField({
  label,
  path,
  help,
  required,
  onChange,
  ...area
}: FieldProps & ControlledProps<string> & NativeProps<"textarea">) {
  return (
    <Field {...{ label, path, help, required }}>
      {(control) => (
        <textarea
          className="input mono"
          spellCheck={false}
          onChange={(e) => onChange(e.target.value)}
          {...control}
          {...area}
        />
      )}
    </Field>
  );
}

export function LinesField({
  value,
  onChange,
  ...rest
}: FieldProps & ControlledProps<string[]> & { placeholder?: string }) {
  const [text, setText] = useDraft(value, onChange, (items) => items.join("\n"), splitLines);
  return <TextAreaField {...rest} value={text} onChange={setText} />;
}

/** If value is not in options, it is added, so that it is displayed and preserved. */
export function Select({
  value,
  onChange,
  options,
  ...rest
}: ControlledProps<string> & { options: Option[] } & NativeProps<"select">) {
  const allOptions = options.some((o) => o.value === value) ? options : [{ value }, ...options];
  return (
    <select className="input fit" value={value} onChange={(e) => onChange(e.target.value)} {...rest}>
      {allOptions.map((o) => (
        <option key={o.value} value={o.value} disabled={o.disabled}>
          {o.label ?? o.value}
        </option>
      ))}
    </select>
  );
}

export function SelectField({ label, path, help, required, ...select }: FieldProps & ComponentProps<typeof Select>) {
  const selected = select.options.find((o) => o.value === select.value);
  return (
    <Field {...{ label, path, required }} help={selected?.help ?? help}>
      {(control) => <Select className="input" {...control} {...select} />}
    </Field>
  );
}

export function Switch({ value, onChange, ...rest }: ControlledProps<boolean> & NativeProps<"input">) {
  return (
    <input
      type="checkbox"
      role="switch"
      className="switch"
      checked={value}
      aria-checked={value}
      onChange={(e) => onChange(e.target.checked)}
      {...rest}
    />
  );
}

export function SwitchField({ value, onChange, ...field }: FieldProps & ControlledProps<boolean>) {
  return (
    <Field {...field} inline>
      {(control) => <Switch {...control} value={value} onChange={onChange} />}
    </Field>
  );
}

export function toggleItem<T>(items: T[], item: T): T[] {
  return items.includes(item) ? items.filter((other) => other !== item) : [...items, item];
}

export function CheckboxGroupField({
  value,
  onChange,
  options,
  ...field
}: FieldProps & ControlledProps<string[]> & { options: Option[] }) {
  const unknownOptions = value
    .filter((item) => !options.some((o) => o.value === item))
    .map((item): Option => ({ value: item }));
  return (
    <Field {...field}>
      {(control) => (
        <fieldset className="checks" {...control}>
          {[...options, ...unknownOptions].map((o) => (
            <label key={o.value} className="row" title={o.help}>
              <input
                type="checkbox"
                checked={value.includes(o.value)}
                onChange={() => onChange(toggleItem(value, o.value))}
              />
              {o.label ?? o.value}
            </label>
          ))}
        </fieldset>
      )}
    </Field>
  );
}

export function SearchBox({ label, value, onChange }: ControlledProps<string> & { label: string }) {
  return (
    <div className="search">
      <Search />
      <input
        type="search"
        className="input"
        aria-label={label}
        placeholder={label}
        value={value}
        onChange={(e) => onChange(e.target.value)}
        onKeyDown={(e) => e.key === "Enter" && e.preventDefault()}
      />
    </div>
  );
}
