import { expect, test } from "@playwright/test";
import type { Workflow } from "../api/model.ts";
import { dependsOn, removeItem, renameItem } from "./graph.ts";
import { getInputs } from "./inputs.ts";
import { computeLayout, cardSize } from "./layout.ts";

const workflow: Workflow = {
  name: "sort",
  nodes: [
    { id: "check", type: "if", params: { condition: "{{ input.amount > (input.limit ?? 100) }}" } },
    {
      id: "yes",
      type: "agent",
      needs: ["check.true"],
      tools: ["a", "b"],
      params: { prompt: "nodes.check is {{ nodes.check }}, {{ nodes.checked }}" },
    },
    { id: "no", type: "agent", needs: ["check.false"], tools: ["b", "c"], params: { prompt: "{{ nodes['check'] }}" } },
    { id: "end", type: "set", needs: ["yes", "no"] },
    ...["a", "b", "c", "loose"].map((id) => ({ id, type: "mcp-tool" })),
  ],
};
const first = { list: "nodes", index: 0 } as const;

test("renameItem updates links and expressions, and no other text", () => {
  expect(renameItem(workflow, first, "is big").nodes.slice(0, 3)).toMatchObject([
    { id: "is big" },
    { needs: ["is big.true"], params: { prompt: 'nodes.check is {{ nodes["is big"] }}, {{ nodes.checked }}' } },
    { needs: ["is big.false"], params: { prompt: '{{ nodes["is big"] }}' } },
  ]);
});

test("removeItem removes the links that reference the node", () => {
  expect(removeItem(workflow, first).nodes.flatMap((node) => node.needs ?? [])).toEqual(["yes", "no"]);
});

test("dependsOn detects transitive dependencies", () => {
  expect([dependsOn(workflow.nodes, 3, 0), dependsOn(workflow.nodes, 0, 3), dependsOn(workflow.nodes, 1, 2)]).toEqual([
    true,
    false,
    false,
  ]);
});

test("computeLayout produces no overlapping nodes, even for an invalid graph", () => {
  const broken = [
    { id: "x", type: "agent", needs: ["y", "absent"], tools: ["y"] },
    { id: "y", type: "agent", needs: ["x"], tools: ["x"] },
  ];
  const positions = computeLayout([...workflow.nodes, ...broken]);
  for (const position of positions) {
    expect(
      positions.filter(
        ({ x, y }) => Math.abs(x - position.x) < cardSize.width && Math.abs(y - position.y) < cardSize.height,
      ),
    ).toEqual([position]);
  }
});

test("getInputs marks an input with a fallback as optional", () => {
  expect(getInputs(workflow.nodes)).toEqual([
    { key: "amount", optional: false },
    { key: "limit", optional: true },
  ]);
});
