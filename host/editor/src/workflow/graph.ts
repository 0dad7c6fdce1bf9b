import type { Catalog, Point, Workflow, WorkflowNode } from "../api/model";
import { isObject, mapValues } from "../text/json";
import { findNodeSpec } from "./catalog";

/** Identifies a node or a trigger by list and index, as diagnostic paths do. */
export interface ItemRef {
  list: "nodes" | "triggers";
  index: number;
}

/** A link, as one entry of the target's needs or tools. */
export interface Link {
  target: number;
  input: "needs" | "tools";
  entry: string;
}

export function formatItemPath(itemRef: ItemRef): string {
  return `${itemRef.list}.${itemRef.index}`;
}

export function parseItemPath(path: string): ItemRef | undefined {
  const [, list, index] = /^(nodes|triggers)\.(\d+)/.exec(path) ?? [];
  return list ? { list: list as ItemRef["list"], index: Number(index) } : undefined;
}

/** Resolves an entry of needs or tools to a node index and an optional branch. */
export function resolveEntry(nodes: WorkflowNode[], entry: string): { index: number; branch?: string } {
  const index = nodes.findIndex((n) => n.id === entry);
  const [, id, branch] = /^(.*)\.([^.]+)$/.exec(entry) ?? [];
  return index >= 0 ? { index } : { index: nodes.findIndex((n) => n.id === id), branch };
}

export function getLinks(nodes: WorkflowNode[]): Link[] {
  return nodes.flatMap((node, target) =>
    (["needs", "tools"] as const).flatMap((input) =>
      [...new Set(node[input])].map((entry) => ({ target, input, entry })),
    ),
  );
}

/** Reports whether dependentIndex equals dependencyIndex or transitively depends on it through needs. */
export function dependsOn(nodes: WorkflowNode[], dependentIndex: number, dependencyIndex: number): boolean {
  const visited = new Set([dependentIndex]);
  for (const index of visited) {
    for (const entry of nodes[index]?.needs ?? []) visited.add(resolveEntry(nodes, entry).index);
  }
  return visited.has(dependencyIndex);
}

export function patchItem(workflow: Workflow, { list, index }: ItemRef, patch: Partial<WorkflowNode>): Workflow {
  return { ...workflow, [list]: workflow[list]?.map((item, i) => (i === index ? { ...item, ...patch } : item)) };
}

function withEntries(workflow: Workflow, { target, input }: Link, entries: string[]): Workflow {
  return patchItem(workflow, { list: "nodes", index: target }, { [input]: entries.length > 0 ? entries : undefined });
}

export function addLink(workflow: Workflow, link: Link, catalog: Catalog): Workflow {
  const node = workflow.nodes[link.target];
  const singleEntry = link.input === "tools" && node && findNodeSpec(catalog, node)?.tools === "one";
  return withEntries(workflow, link, [...new Set([...(singleEntry ? [] : (node?.[link.input] ?? [])), link.entry])]);
}

export function removeLink(workflow: Workflow, link: Link): Workflow {
  return withEntries(workflow, link, workflow.nodes[link.target]?.[link.input]?.filter((e) => e !== link.entry) ?? []);
}

export function removeItem(workflow: Workflow, { list, index }: ItemRef): Workflow {
  const references =
    list === "nodes"
      ? getLinks(workflow.nodes).filter((l) => resolveEntry(workflow.nodes, l.entry).index === index)
      : [];
  const withoutReferences = references.reduce(removeLink, workflow);
  return { ...withoutReferences, [list]: withoutReferences[list]?.toSpliced(index, 1) };
}

/** Sets an item's ID to id, and updates the links and expressions that reference it. */
export function renameItem(workflow: Workflow, itemRef: ItemRef, id: string): Workflow {
  const oldId = workflow.nodes[itemRef.index]?.id;
  if (itemRef.list === "triggers" || oldId === undefined) return patchItem(workflow, itemRef, { id });
  const renameEntry = (entry: string) =>
    resolveEntry(workflow.nodes, entry).index === itemRef.index ? id + entry.slice(oldId.length) : entry;
  const nodes = workflow.nodes.map((node) => ({
    ...node,
    needs: node.needs?.map(renameEntry),
    params: mapStrings(node.params, (text) =>
      text.replace(/\{\{.*?\}\}/gs, (expression) => renameReferences(expression, oldId, id)),
    ),
    tools: node.tools?.map(renameEntry),
  }));
  return patchItem({ ...workflow, nodes }, itemRef, { id });
}

function renameReferences(expression: string, oldId: string, id: string): string {
  const reference = /^[A-Za-z_]\w*$/.test(id) ? `nodes.${id}` : `nodes[${JSON.stringify(id)}]`;
  return expression.replace(/(?<![\w.])nodes(?:\.(\w+)|\[(["'])(.*?)\2\])/g, (match, identifier, _quote, quoted) =>
    (identifier ?? quoted) === oldId ? reference : match,
  );
}

function mapStrings(value: unknown, transform: (text: string) => string): unknown {
  if (typeof value === "string") return transform(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, transform));
  return isObject(value) ? mapValues(value, (member) => mapStrings(member, transform)) : value;
}

/** Returns an ID that is unique in items. Hyphens are replaced, because expressions parse them as subtraction. */
export function generateUniqueId(preferredId: string, items: { id: string }[] = []): string {
  const base = preferredId.replaceAll("-", "_");
  let id = base;
  for (let n = 2; items.some((item) => item.id === id); n++) id = `${base}_${n}`;
  return id;
}

export function moveNode(workflow: Workflow, index: number, { x, y }: Point): Workflow {
  return patchItem(workflow, { list: "nodes", index }, { position: { x: Math.round(x), y: Math.round(y) } });
}
