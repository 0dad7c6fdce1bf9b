import type { Workflow } from "../api/model";

export interface Input {
  key: string;
  /** True if every reference to the key has a ?? fallback. */
  optional: boolean;
}

/** Returns the keys of a run's input that a workflow's expressions read. */
export function getInputs(nodes: Workflow["nodes"]): Input[] {
  const expressions = JSON.stringify(nodes.map((node) => node.params)).match(/\{\{.*?\}\}/g) ?? [];
  const matches = expressions.flatMap((expression) => [
    ...expression.matchAll(/(?<![\w.])input\??\.([A-Za-z_]\w*)(\s*\?\?)?/g),
  ]);
  return [...Map.groupBy(matches, (match) => match[1] as string)].map(([key, references]) => ({
    key,
    optional: references.every((match) => match[2]),
  }));
}
