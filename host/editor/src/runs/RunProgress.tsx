import { Clock, LoaderCircle } from "lucide-react";
import type { Api, Timeline } from "../api/model";
import { useStreamedTurns } from "../api/streamedText";
import { formatDateTime, formatMilliseconds } from "../text/format";
import { EscapedText } from "../ui/Code";
import { Notice } from "../ui/Notice";
import { useNow } from "../ui/time";
import { TimelineEntry, TurnTitle } from "./TimelineEntry";

/** The last entries of a running run's timeline: the turns being generated, and the requests that wait to be retried. */
export function RunProgress({ run }: { run: Timeline }) {
  const streaming = useStreamedTurns(run.id).filter(
    ({ node, turn, text }) =>
      text && !run.steps.some((step) => step.kind === "turn" && step.node === node && step.turn === turn),
  );
  const retries =
    run.retries?.filter((retry) => retry.tool || !streaming.some(({ node }) => node === retry.node)) ?? [];
  if (streaming.length + retries.length === 0) return <TimelineEntry icon={LoaderCircle} title="Working…" />;
  return (
    <>
      {streaming.map(({ node, turn, text }) => (
        <TimelineEntry key={node} icon={LoaderCircle} title={<TurnTitle node={node} turn={turn} />}>
          <p className="prose">{text}</p>
        </TimelineEntry>
      ))}
      {retries.map((retry) => (
        <RetryEntry key={JSON.stringify([retry.node, retry.instance, retry.tool, retry.position])} retry={retry} />
      ))}
    </>
  );
}

function RetryEntry({ retry: { node, turn, tool, attempts, cause, nextAttempt, deadline } }: { retry: Api["Retry"] }) {
  const remainingMs = Date.parse(nextAttempt) - useNow(1000);
  return (
    <TimelineEntry
      icon={Clock}
      title={<TurnTitle node={node} turn={turn} />}
      aside={`attempt ${attempts + 1} ${remainingMs > 0 ? `in ${formatMilliseconds(remainingMs)}` : "is in progress"}`}
    >
      <Notice tone="warn">
        <strong>
          {tool ? (
            <>
              The call of <EscapedText>{tool}</EscapedText> did not run
            </>
          ) : (
            "The model request failed"
          )}
          , and is retried until {formatDateTime(deadline)}
        </strong>
        {"\n"}
        {cause}
      </Notice>
    </TimelineEntry>
  );
}
