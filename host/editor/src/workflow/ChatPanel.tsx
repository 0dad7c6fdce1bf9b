import { MessageSquare } from "lucide-react";
import type { ReactNode } from "react";
import type { Workflow } from "../api/model";
import { Chat } from "../runs/Chat";
import { getInputs } from "./inputs";
import { Panel } from "./Panel";

interface Props {
  workflow: Workflow;
  environment: string;
  hidden: boolean;
  validationNotice: ReactNode;
  start: (input: unknown, conversation: string) => Promise<{ id: string }>;
  onClose: () => void;
}

export function ChatPanel({ workflow, environment, hidden, validationNotice, start, onClose }: Props) {
  const keys = getInputs(workflow.nodes).map((input) => input.key);
  const key = keys.includes("message") ? "message" : keys[0];
  const inputHint = key
    ? `A message reaches it as input.${key}.`
    : "Put {{ input.message }} in its prompt, or it will not see what you write.";
  return (
    <Panel
      title="Chat"
      summary={`What is on the canvas, in ${environment}`}
      tile={{ icon: MessageSquare }}
      hidden={hidden}
      onClose={onClose}
    >
      {validationNotice}
      <Chat
        hint={`${inputHint} With a gateway block attached, @mcp offers it the registered servers.`}
        start={(message, conversation) => start({ [key ?? "message"]: message }, conversation)}
      />
    </Panel>
  );
}
