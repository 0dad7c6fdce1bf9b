import {
  Background,
  type Connection,
  Controls,
  type OnNodesChange,
  Panel,
  ReactFlow,
  useReactFlow,
} from "@xyflow/react";
import "@xyflow/react/style.css";
import { type DragEvent, useEffect, useRef, useState } from "react";
import type { Catalog, Timeline } from "../api/model";
import { Notice } from "../ui/Notice";
import type { PaletteItem, Placement } from "./add";
import { Card } from "./Card";
import { findNodeSpec } from "./catalog";
import type { WorkflowDocument } from "./document";
import { type CardNode, type LinkEdge, useFlow } from "./flow";
import { dependsOn, type Link, addLink, moveNode, type ItemRef, parseItemPath, removeItem, removeLink } from "./graph";
import { cardSize, fixPositions } from "./layout";

const nodeTypes = { card: Card };
const fitViewOptions = { maxZoom: 1, padding: "56px" } as const;
const grid: [number, number] = [8, 8];

interface Props {
  document: WorkflowDocument;
  catalog: Catalog;
  editable: boolean;
  run: Timeline | undefined;
  selected: ItemRef | undefined;
  /** The item being dragged from the palette. */
  draggedItem: PaletteItem | undefined;
  onSelect: (itemRef: ItemRef | undefined) => void;
  onAdd: (paletteItem: PaletteItem, placement: Placement) => void;
}

export function Canvas({ document, catalog, editable, run, selected, draggedItem, onSelect, onAdd }: Props) {
  const { workflow, diagnostics, edit } = document;
  const { screenToFlowPosition } = useReactFlow();
  const [selectedEdge, selectEdge] = useState<string>();
  const { nodes, edges } = useFlow({ workflow, catalog, diagnostics, selected, run });
  const { containerRef, stopFitting } = useAutoFit(nodes.length);

  const handleNodesChange: OnNodesChange<CardNode> = (changes) => {
    for (const change of changes) {
      const itemRef = "id" in change ? parseItemPath(change.id) : undefined;
      if (change.type === "select" && change.selected) onSelect(itemRef);
      if (change.type === "position" && change.position && itemRef?.list === "nodes") {
        const { position } = change;
        edit((w) => moveNode(fixPositions(w), itemRef.index, position), `move ${change.id}`);
      }
    }
  };

  /** Returns the link for a connection between two handles, or undefined if the connection is invalid. */
  function toLink({ source, sourceHandle, target, targetHandle }: Connection | LinkEdge): Link | undefined {
    const [from, to] = [parseItemPath(source), parseItemPath(target)];
    const id = from?.list === "nodes" && workflow.nodes[from.index]?.id;
    if (!from || !to || !id || (sourceHandle === "tools") !== (targetHandle === "tools")) return undefined;
    if (targetHandle === "tools") return { target: to.index, input: "tools", entry: id };
    if (dependsOn(workflow.nodes, from.index, to.index)) return undefined;
    return { target: to.index, input: "needs", entry: sourceHandle === "needs" ? id : `${id}.${sourceHandle}` };
  }

  function handleDrop(event: DragEvent) {
    if (!draggedItem) return;
    event.preventDefault();
    const dropTarget = parseItemPath(
      (event.target as Element).closest<HTMLElement>(".react-flow__node")?.dataset.id ?? "",
    );
    const { x, y } = screenToFlowPosition({ x: event.clientX, y: event.clientY });
    onAdd(
      draggedItem,
      dropTarget?.list === "nodes"
        ? { anchorIndex: dropTarget.index }
        : { dropPosition: { x: x - cardSize.width / 2, y: y - cardSize.height / 2 } },
    );
  }

  return (
    <div ref={containerRef} className={draggedItem?.spec.subBlock ? "canvas carrying-block" : "canvas"}>
      <ReactFlow<CardNode, LinkEdge>
        aria-label="Canvas"
        nodes={nodes}
        edges={edges.map((edge) => (edge.id === selectedEdge && !selected ? { ...edge, selected: true } : edge))}
        nodeTypes={nodeTypes}
        onNodesChange={handleNodesChange}
        onEdgesChange={(changes) => {
          for (const change of changes) {
            if (change.type !== "select") continue;
            selectEdge((current) => (change.selected ? change.id : current === change.id ? undefined : current));
            if (change.selected) onSelect(undefined);
          }
        }}
        onPaneClick={() => onSelect(undefined)}
        isValidConnection={(connection) => toLink(connection) !== undefined}
        onConnect={(connection) => {
          const link = toLink(connection);
          if (link) edit((w) => addLink(fixPositions(w), link, catalog));
        }}
        onDelete={(deleted) => {
          const links = deleted.edges.flatMap((edge) => edge.data?.link ?? []);
          edit((w) =>
            deleted.nodes
              .map((node) => node.data.itemRef)
              .reduce(removeItem, links.reduce(removeLink, fixPositions(w))),
          );
          onSelect(undefined);
        }}
        onDragOver={(event) => draggedItem && event.preventDefault()}
        onDrop={handleDrop}
        onMoveStart={(event) => event && stopFitting()}
        nodesDraggable={editable}
        nodesConnectable={editable}
        deleteKeyCode={editable ? ["Delete", "Backspace"] : null}
        selectionKeyCode={null}
        multiSelectionKeyCode={null}
        selectNodesOnDrag={false}
        connectionRadius={36}
        snapToGrid
        snapGrid={grid}
        minZoom={0.2}
        fitView
        fitViewOptions={fitViewOptions}
      >
        <Background gap={16} size={1.5} />
        {editable && workflow.nodes.length < 2 && (
          <Panel position="top-center">
            <Notice tone="accent">
              {workflow.nodes.some((node) => findNodeSpec(catalog, node)?.tools)
                ? "Drag a tool block onto the agent to give it tools. Click the agent to choose its model."
                : "Drag a node here from the palette."}
            </Notice>
          </Panel>
        )}
        <Controls
          showInteractive={false}
          fitViewOptions={fitViewOptions}
          onZoomIn={stopFitting}
          onZoomOut={stopFitting}
        />
      </ReactFlow>
    </div>
  );
}

/** Fits the viewport to the workflow when nodeCount or the container size changes, until the user pans or zooms. */
function useAutoFit(nodeCount: number) {
  const containerRef = useRef<HTMLDivElement>(null);
  const autoFit = useRef(true);
  const { fitView } = useReactFlow();
  useEffect(() => {
    if (!containerRef.current || nodeCount === 0) return;
    const observer = new ResizeObserver(() => requestAnimationFrame(() => autoFit.current && fitView(fitViewOptions)));
    observer.observe(containerRef.current);
    return () => observer.disconnect();
  }, [fitView, nodeCount]);
  return { containerRef, stopFitting: () => void (autoFit.current = false) };
}
