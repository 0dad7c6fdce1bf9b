import type { Catalog, Point, Spec, Workflow, WorkflowNode } from "../api/model";
import { findNodeSpec } from "./catalog";
import { generateUniqueId, addLink, moveNode, type ItemRef } from "./graph";
import { findFreePosition, fixPositions, getPositions } from "./layout";

export interface PaletteItem {
  list: ItemRef["list"];
  spec: Spec;
  /** The node whose id and params are copied. */
  template?: WorkflowNode;
}

export interface Placement {
  /** The index of the drop target or the selected node. */
  anchorIndex?: number;
  /** The canvas position, if the item was not dropped on a node. */
  dropPosition?: Point;
}

/** Initializes required object fields to {}, so that diagnostics are reported for each missing nested field. */
function getInitialParams({ fields }: Spec) {
  const groups = fields.filter((field) => field.kind === "object" && field.required);
  return groups.length > 0 ? Object.fromEntries(groups.map((field) => [field.key, {}])) : undefined;
}

/** Adds an item and links it to the anchor node: a block to its tools input, and a main node as its dependent. */
export function addItem(
  workflow: Workflow,
  catalog: Catalog,
  { list, spec, template }: PaletteItem,
  { anchorIndex, dropPosition }: Placement,
): [Workflow, ItemRef] {
  const item = {
    id: generateUniqueId(template?.id ?? spec.type, workflow[list]),
    type: spec.type,
    params: template ? template.params : getInitialParams(spec),
  };
  const itemRef = { list, index: workflow[list]?.length ?? 0 };
  if (list === "triggers") return [{ ...workflow, triggers: [...(workflow.triggers ?? []), item] }, itemRef];

  const { nodes } = workflow;
  const candidates = nodes.filter((node) =>
    spec.subBlock ? findNodeSpec(catalog, node)?.tools : !findNodeSpec(catalog, node)?.subBlock,
  );
  const hasDefaultAnchor = spec.subBlock ? candidates.length === 1 : !dropPosition;
  const anchor =
    candidates.find((node) => nodes.indexOf(node) === anchorIndex) ??
    (hasDefaultAnchor ? candidates.at(-1) : undefined);
  const positions = getPositions(nodes);
  const from = positions[anchor ? nodes.indexOf(anchor) : 0] ?? { x: 0, y: 0 };

  const withItem = { ...workflow, nodes: [...fixPositions(workflow, positions).nodes, item] };
  const next = moveNode(
    withItem,
    itemRef.index,
    dropPosition ?? findFreePosition(positions, from, spec.subBlock ? "below" : "right"),
  );
  if (!anchor) return [next, itemRef];
  if (spec.subBlock)
    return [addLink(next, { target: nodes.indexOf(anchor), input: "tools", entry: item.id }, catalog), itemRef];
  const entry = [anchor.id, ...(findNodeSpec(catalog, anchor)?.branches ?? []).slice(0, 1)].join(".");
  return [addLink(next, { target: itemRef.index, input: "needs", entry }, catalog), itemRef];
}
