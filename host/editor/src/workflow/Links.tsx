import type { Catalog, WorkflowNode } from "../api/model";
import { CheckboxGroupField } from "../ui/fields";
import { findNodeSpec } from "./catalog";
import type { WorkflowDocument } from "./document";
import { dependsOn, type Link, addLink, removeLink } from "./graph";
import { fixPositions } from "./layout";

interface Props {
  document: WorkflowDocument;
  catalog: Catalog;
  index: number;
  node: WorkflowNode;
}

/** A node's links as checkboxes, so that they can be edited by keyboard. */
export function Links({ document: { workflow, edit }, catalog, index, node }: Props) {
  const { nodes } = workflow;
  const isBlock = (n: WorkflowNode) => findNodeSpec(catalog, n)?.subBlock;
  const acceptsTools = (n: WorkflowNode) => findNodeSpec(catalog, n)?.tools;

  function bindCheckboxes(names: string[], value: string[], toLink: (name: string) => Link) {
    return {
      value,
      options: names.map((name) => ({ value: name })),
      onChange(next: string[]) {
        for (const name of new Set(next).symmetricDifference(new Set(value))) {
          edit((w) => (next.includes(name) ? addLink : removeLink)(fixPositions(w), toLink(name), catalog));
        }
      },
    };
  }

  if (isBlock(node)) {
    const toolConsumers = nodes.filter(acceptsTools);
    const attached = nodes.filter((n) => n.tools?.includes(node.id));
    return (
      <CheckboxGroupField
        label="Gives its tools to"
        help={toolConsumers.length === 0 && "Add an agent first."}
        {...bindCheckboxes(
          toolConsumers.map((n) => n.id),
          attached.map((n) => n.id),
          (id) => ({ target: nodes.findIndex((n) => n.id === id), input: "tools", entry: node.id }),
        )}
      />
    );
  }
  const dependencyOptions = nodes
    .filter((n, i) => !isBlock(n) && !dependsOn(nodes, i, index))
    .flatMap((n) => [n.id, ...(findNodeSpec(catalog, n)?.branches ?? []).map((branch) => `${n.id}.${branch}`)]);
  const blocks = nodes.filter(isBlock).map((n) => n.id);
  return (
    <>
      <CheckboxGroupField
        label="Runs after"
        path="needs"
        help="With none, it starts with the run."
        {...bindCheckboxes(dependencyOptions, node.needs ?? [], (entry) => ({ target: index, input: "needs", entry }))}
      />
      {(acceptsTools(node) || node.tools) && (
        <CheckboxGroupField
          label="Tools"
          path="tools"
          help={blocks.length === 0 && "Add a block from the palette."}
          {...bindCheckboxes(blocks, node.tools ?? [], (entry) => ({ target: index, input: "tools", entry }))}
        />
      )}
    </>
  );
}
