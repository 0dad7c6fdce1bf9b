import { MessageSquare, SendHorizontal, SquarePen } from "lucide-react";
import { useState } from "react";
import { useAction } from "../api/action";
import { useTimeline } from "../api/runs";
import { Button, IconButton } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { useAutoScroll } from "../ui/autoScroll";
import { QueryBoundary } from "../ui/QueryBoundary";
import { Notice } from "../ui/Notice";
import { RunControls } from "./RunStatus";
import { RunTimeline } from "./RunTimeline";

interface Props {
  /** The text displayed while the chat is empty. */
  hint: string;
  start: (message: string, conversation: string) => Promise<{ id: string }>;
}

interface SentMessage {
  message: string;
  run: string;
}

const createChat = () => ({ id: crypto.getRandomValues(new Uint32Array(3)).join("-"), sent: [] as SentMessage[] });

/** Each message starts a run, whose agents continue the conversation of the previous runs. */
export function Chat({ hint, start }: Props) {
  const [chat, setChat] = useState(createChat);
  const [message, setMessage] = useState("");
  const send = useAction(
    async () => ({ message, run: (await start(message, chat.id)).id }),
    (sent) => {
      setChat((previous) => ({ ...previous, sent: [...previous.sent, sent] }));
      setMessage((previous) => (previous === sent.message ? "" : previous));
    },
  );
  const submit = () => message.trim() && !send.isPending && send.mutate();
  return (
    <>
      <div ref={useAutoScroll()} className="chat">
        <div className="stack" role="log">
          {chat.sent.length === 0 && (
            <EmptyState icon={MessageSquare} title="Ask the agent">
              {hint}
            </EmptyState>
          )}
          {chat.sent.map((sent) => (
            <ChatTurn key={sent.run} {...sent} />
          ))}
          {send.error && <Notice tone="bad">{send.error.message}</Notice>}
        </div>
      </div>
      <div className="composer row">
        <IconButton label="New chat" icon={SquarePen} onClick={() => setChat(createChat())} />
        <textarea
          className="input"
          aria-label="Message"
          placeholder="Write a message"
          value={message}
          onChange={(event) => setMessage(event.target.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            submit();
          }}
        />
        <Button variant="primary" icon={SendHorizontal} aria-label="Send" busy={send.isPending} onClick={submit} />
      </div>
    </>
  );
}

function ChatTurn({ message, run }: SentMessage) {
  return (
    <>
      <p className="bubble prose">{message}</p>
      <QueryBoundary query={useTimeline(run)}>
        {(timeline) => (
          <>
            <RunTimeline run={timeline} compact />
            <RunControls run={timeline} />
          </>
        )}
      </QueryBoundary>
    </>
  );
}
