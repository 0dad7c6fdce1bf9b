import type { ParamField } from "../api/model";
import { splitLines } from "../text/format";
import { toDisplayString, isObject, type JsonObject, InvalidJson } from "../text/json";
import type { Diagnostic } from "../ui/diagnostics";

/** Returns params[key], or the field's default, as the string that showIf conditions compare. */
export function getEffectiveValue(key: string, fields: ParamField[], params: JsonObject): string {
  return toDisplayString(params[key] ?? fields.find((f) => f.key === key)?.default);
}

export function isFieldVisible(field: ParamField, fields: ParamField[], params: JsonObject): boolean {
  return (field.showIf ?? []).every((condition) =>
    condition.in.includes(getEffectiveValue(condition.key, fields, params)),
  );
}

/** Values of fields that a change has hidden, indexed by visibility key. */
export type HiddenValues = Map<string, unknown>;

/**
 * Returns the HiddenValues key of a visible field. A tools field has one key per showIf value, because an allow-list
 * and a deny-list must not share a value.
 */
function getVisibilityKey(field: ParamField, fields: ParamField[], params: JsonObject): string | undefined {
  if (!isFieldVisible(field, fields, params)) return undefined;
  const conditions = field.kind === "tools" ? (field.showIf ?? []) : [];
  return JSON.stringify([field.key, ...conditions.map(({ key }) => getEffectiveValue(key, fields, params))]);
}

/**
 * Applies changes to params; undefined unsets a key. The value of a newly hidden field moves to hiddenValues, and is
 * restored when the field is visible again. An already hidden value is kept: it is a validation error, and dropping it
 * could widen access.
 */
export function applyParamChanges(
  fields: ParamField[],
  params: JsonObject,
  changes: JsonObject,
  hiddenValues: HiddenValues = new Map(),
) {
  const next = { ...params, ...changes };
  for (const field of fields.filter(({ key }) => !Object.hasOwn(changes, key))) {
    const [previousKey, nextKey] = [getVisibilityKey(field, fields, params), getVisibilityKey(field, fields, next)];
    if (previousKey === nextKey) continue;
    if (previousKey) hiddenValues.set(previousKey, params[field.key]);
    const alreadyHiddenValue = previousKey ? undefined : params[field.key];
    next[field.key] = alreadyHiddenValue ?? (nextKey && hiddenValues.get(nextKey));
  }
  return Object.fromEntries(Object.entries(next).filter(([, value]) => value !== undefined));
}

/** Converts value, which is an array or a newline-separated string, to a list of strings. */
export function toStringList(value: unknown): string[] {
  return (Array.isArray(value) ? value : [value]).flatMap((item) => splitLines(toDisplayString(item)));
}

/** Returns a diagnostic for each InvalidJson in value. The server cannot detect these: it receives only valid JSON. */
export function findInvalidJson(value: unknown, path: string): Diagnostic[] {
  if (value instanceof InvalidJson) return [{ path, message: value.reason }];
  if (!isObject(value) && !Array.isArray(value)) return [];
  return Object.entries(value).flatMap(([key, member]) => findInvalidJson(member, path ? `${path}.${key}` : key));
}
