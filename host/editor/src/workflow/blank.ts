import type { Workflow } from "../api/model";

export function createBlankWorkflow(name: string): Workflow {
  return { name, nodes: [{ id: "assistant", type: "agent", params: { model: {}, prompt: "{{ input.message }}" } }] };
}
