import type { Api, ServerDetail, ServerDraft } from "../api/model";
import { splitLines } from "../text/format";
import { isJsonEqual, tryParseJson } from "../text/json";

export function createPresetDraft({ id, label, url, command, auth, variables = [] }: Api["Preset"]): ServerDraft {
  const base = { name: label, preset: id };
  return command
    ? { ...base, command, variables: createEmptyValues(variables) }
    : { ...base, url, auth: { type: auth } };
}

export function createServerDraft({ settings, variables }: ServerDetail): ServerDraft {
  return { ...settings, variables: createEmptyValues(variables) };
}

function createEmptyValues(names: string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, ""]));
}

/** Formats argument as one line: as a JSON string if it would not round-trip, and verbatim otherwise. */
export function formatArgument(argument: string): string {
  return splitLines(argument)[0] === argument && parseArgument(argument) === argument
    ? argument
    : JSON.stringify(argument);
}

export function parseArgument(line: string): string {
  const quoted = tryParseJson(line);
  return typeof quoted === "string" && formatArgument(quoted) === line ? quoted : line;
}

/** Returns only the changed fields, which preserves concurrent edits and secrets that were not re-entered. */
export function diffDrafts(before: ServerDraft, after: ServerDraft): Api["ServerChange"] {
  const getChangedValue = <K extends keyof ServerDraft>(key: K, unset?: ServerDraft[K]) =>
    isJsonEqual(before[key], after[key]) ? undefined : (after[key] ?? unset);
  const [oldVariables, newVariables] = [before.variables ?? {}, after.variables ?? {}];
  return {
    name: getChangedValue("name"),
    url: getChangedValue("url"),
    transport: getChangedValue("transport"),
    headers: getChangedValue("headers", {}),
    connection: after.auth ? undefined : getChangedValue("connection", ""),
    auth: after.auth,
    command: getChangedValue("command"),
    variables: Object.fromEntries(
      Object.entries(newVariables).filter(([name, value]) => value || !Object.hasOwn(oldVariables, name)),
    ),
    removeVariables: Object.keys(oldVariables).filter((name) => !Object.hasOwn(newVariables, name)),
    selection: getChangedValue("selection", {}),
    floor: getChangedValue("floor", {}),
    limits: getChangedValue("limits", {}),
  };
}
