import { graphlib, layout } from "@dagrejs/dagre";
import type { Point, Workflow, WorkflowNode } from "../api/model";
import { getLinks, resolveEntry } from "./graph";

export const cardSize = { width: 240, height: 64 };
const gap = { rank: 80, sibling: 24, block: 96 };

/** Returns each node's explicit position, or its computed layout position if it has none. */
export function getPositions(nodes: WorkflowNode[]): Point[] {
  const explicitPositions = nodes.flatMap((node) => node.position ?? []);
  if (explicitPositions.length === nodes.length) return explicitPositions;
  const offsetY =
    explicitPositions.length > 0 ? Math.max(...explicitPositions.map((p) => p.y)) + cardSize.height + gap.block : 0;
  return computeLayout(nodes).map(({ x, y }, i) => nodes[i]?.position ?? { x, y: y + offsetY });
}

/** Sets an explicit position on every node, so that a graph edit does not move the other nodes. */
export function fixPositions(workflow: Workflow, positions = getPositions(workflow.nodes)): Workflow {
  return {
    ...workflow,
    nodes: workflow.nodes.map((node, i) =>
      node.position === positions[i] ? node : { ...node, position: positions[i] },
    ),
  };
}

/** Lays main nodes out from left to right, each with its blocks in a row under it. */
export function computeLayout(nodes: WorkflowNode[]): Point[] {
  const links = getLinks(nodes)
    .map((link) => ({ ...link, source: resolveEntry(nodes, link.entry).index }))
    .filter((link) => link.source >= 0);
  const attached = links.filter((link) => link.input === "tools" && !nodes[link.source]?.tools);
  const parentByBlock = new Map(attached.toReversed().map((link) => [link.source, link.target]));
  const blocksByParent = Map.groupBy(
    [...parentByBlock.keys()].toSorted((a, b) => a - b),
    (block) => parentByBlock.get(block),
  );
  const getRowWidth = (parent: number) =>
    (blocksByParent.get(parent)?.length ?? 1) * (cardSize.width + gap.sibling) - gap.sibling;

  const graph = new graphlib.Graph().setGraph({ rankdir: "LR", ranksep: gap.rank, nodesep: 48 });
  nodes.forEach((_, i) => {
    // Symmetric vertical padding keeps the main nodes of a chain aligned.
    const height = cardSize.height + (blocksByParent.has(i) ? 2 * (cardSize.height + gap.block) : 0);
    if (!parentByBlock.has(i)) graph.setNode(String(i), { width: getRowWidth(i), height });
  });
  for (const { source, target, input } of links) {
    if (input === "needs" && !parentByBlock.has(source) && !parentByBlock.has(target))
      graph.setEdge(String(source), String(target), {});
  }
  layout(graph);

  return nodes.map((_, i) => {
    const parent = parentByBlock.get(i);
    const { x, y } = graph.node(String(parent ?? i)) as Point;
    if (parent === undefined) return { x: x - cardSize.width / 2, y: y - cardSize.height / 2 };
    const blockIndex = blocksByParent.get(parent)?.indexOf(i) ?? 0;
    return {
      x: x - getRowWidth(parent) / 2 + blockIndex * (cardSize.width + gap.sibling),
      y: y + cardSize.height / 2 + gap.block,
    };
  });
}

/** Returns the first unoccupied position below or to the right of from, depending on side. */
export function findFreePosition(positions: Point[], from: Point, side: "below" | "right"): Point {
  const position =
    side === "below"
      ? { x: from.x, y: from.y + cardSize.height + gap.block }
      : { x: from.x + cardSize.width + gap.rank, y: from.y };
  while (
    positions.some((p) => Math.abs(p.x - position.x) < cardSize.width && Math.abs(p.y - position.y) < cardSize.height)
  ) {
    if (side === "below") position.x += cardSize.width + gap.sibling;
    else position.y -= cardSize.height + gap.sibling;
  }
  return position;
}

/** Triggers have no stored position: they form a column to the left of the leftmost root node. */
export function getTriggerPosition(rootPositions: Point[], index: number, total: number): Point {
  const first = rootPositions.toSorted((a, b) => a.x - b.x)[0] ?? { x: 0, y: 0 };
  return {
    x: first.x - cardSize.width - gap.rank,
    y: first.y + (index - (total - 1) / 2) * (cardSize.height + gap.sibling),
  };
}
