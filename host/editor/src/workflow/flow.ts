import type { Edge, Node } from "@xyflow/react";
import { useMemo } from "react";
import type { Catalog, Point, Spec, Timeline, Workflow, WorkflowNode } from "../api/model";
import { type Diagnostic, selectDiagnostics } from "../ui/diagnostics";
import { findSpec } from "./catalog";
import { type Link, getLinks, type ItemRef, formatItemPath, resolveEntry } from "./graph";
import { cardSize, getPositions, getTriggerPosition } from "./layout";

export type CardNode = Node<
  {
    itemRef: ItemRef;
    item: WorkflowNode;
    spec: Spec | undefined;
    diagnostics: Diagnostic[];
    run: Timeline | undefined;
  },
  "card"
>;

export type LinkEdge = Edge<{ link: Link }>;

interface FlowInput {
  workflow: Workflow;
  catalog: Catalog;
  diagnostics: Diagnostic[];
  selected: ItemRef | undefined;
  run: Timeline | undefined;
}

// The ID includes the type, so that handles are remeasured when a deletion shifts another node type to an index.
const getFlowNodeId = (itemRef: ItemRef, item?: WorkflowNode) => `${formatItemPath(itemRef)}.${item?.type}`;

// React Flow re-renders a node whose object identity changes, so unchanged nodes are cached.
const nodeCache = new WeakMap<WorkflowNode, { signature: string; node: CardNode }>();

/** Converts workflow to React Flow nodes and edges. */
export function useFlow({ workflow, catalog, diagnostics, selected, run }: FlowInput): {
  nodes: CardNode[];
  edges: LinkEdge[];
} {
  // The layout and edges do not depend on params, so editing a form recomputes neither.
  const topologyJson = JSON.stringify(workflow, ["nodes", "triggers", "id", "type", "needs", "tools"]);
  const layoutJson = JSON.stringify(workflow.nodes, ["id", "type", "needs", "tools", "position", "x", "y"]);
  const positions = useMemo(() => getPositions(JSON.parse(layoutJson)), [layoutJson]);
  const edges = useMemo(() => buildEdges(JSON.parse(topologyJson), catalog), [topologyJson, catalog]);

  function buildCardNode(itemRef: ItemRef, item: WorkflowNode, position: Point = { x: 0, y: 0 }): CardNode {
    const itemDiagnostics = selectDiagnostics(formatItemPath(itemRef), diagnostics);
    const isSelected = selected?.list === itemRef.list && selected.index === itemRef.index;
    const signature = JSON.stringify([itemRef, position, itemDiagnostics, isSelected, run?.id, run?.revision]);
    const cached = nodeCache.get(item);
    if (cached?.signature === signature) return cached.node;
    const spec = findSpec(catalog, itemRef.list, item.type);
    const node: CardNode = {
      id: getFlowNodeId(itemRef, item),
      type: "card",
      position,
      ...cardSize,
      measured: cardSize,
      selected: isSelected,
      ariaLabel: `${spec?.label ?? item.type} ${item.id}`,
      data: { itemRef, item, spec, run, diagnostics: itemDiagnostics },
      ...(itemRef.list === "triggers" && { draggable: false, connectable: false }),
    };
    nodeCache.set(item, { signature, node });
    return node;
  }

  const rootPositions = getRootIndexes(workflow, catalog).flatMap((index) => positions[index] ?? []);
  const triggers = (workflow.triggers ?? []).map((item, index, allTriggers) =>
    buildCardNode({ list: "triggers", index }, item, getTriggerPosition(rootPositions, index, allTriggers.length)),
  );
  return {
    nodes: [
      ...triggers,
      ...workflow.nodes.map((item, index) => buildCardNode({ list: "nodes", index }, item, positions[index])),
    ],
    edges,
  };
}

/** Returns the indexes of the main nodes that have no dependencies. */
function getRootIndexes({ nodes }: Workflow, catalog: Catalog): number[] {
  return nodes.flatMap((node, index) =>
    node.needs?.length || findSpec(catalog, "nodes", node.type)?.subBlock ? [] : index,
  );
}

function buildEdges(workflow: Workflow, catalog: Catalog): LinkEdge[] {
  const { nodes, triggers = [] } = workflow;
  const nodeId = (index: number) => getFlowNodeId({ list: "nodes", index }, nodes[index]);
  const links = getLinks(nodes).flatMap((link): LinkEdge[] => {
    const { index, branch } = resolveEntry(nodes, link.entry);
    if (index < 0) return [];
    return [
      {
        id: `${nodeId(link.target)} ${link.input} ${link.entry}`,
        source: nodeId(index),
        sourceHandle: branch ?? link.input,
        target: nodeId(link.target),
        targetHandle: link.input,
        className: link.input,
        ariaLabel: `Link from ${link.entry} to ${nodes[link.target]?.id}`,
        data: { link },
      },
    ];
  });
  const triggerEdges = triggers.flatMap((trigger, index) =>
    getRootIndexes(workflow, catalog).map((start): LinkEdge => {
      const [source, target] = [getFlowNodeId({ list: "triggers", index }, trigger), nodeId(start)];
      return {
        id: `${source} ${target}`,
        source,
        target,
        targetHandle: "needs",
        selectable: false,
        focusable: false,
        deletable: false,
      };
    }),
  );
  return [...triggerEdges, ...links];
}
