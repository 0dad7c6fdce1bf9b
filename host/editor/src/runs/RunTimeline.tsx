import { Bot, CircleCheck, Snowflake } from "lucide-react";
import { useState } from "react";
import type { Call, Step, Timeline } from "../api/model";
import { isStalled } from "../api/runs";
import { ApprovalCard } from "../approvals/ApprovalCard";
import { appendRemedy } from "../text/remedy";
import { pluralize, formatDuration } from "../text/format";
import { Button } from "../ui/Button";
import { Code, JsonCode } from "../ui/Code";
import { Collapsible } from "../ui/Collapsible";
import { Notice, Warnings } from "../ui/Notice";
import { useDebounced } from "../ui/time";
import { CallEntry } from "./CallEntry";
import { FrozenDialog } from "./FrozenDialog";
import { RunProgress } from "./RunProgress";
import { formatUsage } from "./summary";
import { TimelineEntry, TurnTitle } from "./TimelineEntry";

const entriesPerPage = 200;

/** A run's steps and calls in chronological order. compact, used in chats, shows only text, warnings and calls. */
export function RunTimeline({ run, compact }: { run: Timeline; compact?: boolean }) {
  const [visibleCount, setVisibleCount] = useState(entriesPerPage);
  const stalled = isStalled(run);
  const steps = run.steps.filter((step) => !compact || (step.kind === "turn" ? step.text : step.warnings?.length));
  const entries = [...steps, ...run.calls.filter((call) => call.status !== "pending")].toSorted(compareEntries);
  return (
    <div className="stack">
      {entries.length > visibleCount && (
        <Button onClick={() => setVisibleCount(visibleCount + entriesPerPage)}>Show earlier steps</Button>
      )}
      <ol className="timeline" aria-label="Timeline">
        {entries.slice(-visibleCount).map((entry) =>
          "kind" in entry ? (
            <StepEntry key={[entry.node, entry.kind, entry.turn, entry.server].join()} run={run} step={entry} />
          ) : (
            <li key={[entry.node, entry.turn, entry.position].join()}>
              <CallEntry call={entry} />
            </li>
          ),
        )}
        {run.status === "running" && !stalled && <RunProgress run={run} />}
      </ol>
      {run.approvals.length > 0 && <PendingApprovals approvals={run.approvals} />}
      {run.error && (
        <Notice tone={stalled ? "warn" : "bad"}>
          <strong>{stalled ? getStallReason(run.error.code) : run.error.code}</strong>
          {"\n"}
          {appendRemedy(run.error.message, run.error.remedy)}
        </Notice>
      )}
      {run.status === "cancelled" && <Notice tone="plain">The run was cancelled.</Notice>}
      {run.status === "succeeded" && !compact && (
        <section className="field" aria-label="Output">
          <span className="field-label">Output</span>
          <OutputValue output={run.output} />
        </section>
      )}
    </div>
  );
}

const stallReasons: Record<string, string> = {
  interrupted: "The run was interrupted",
  restored: "The run is from a restored backup",
};
const getStallReason = (code: string) => stallReasons[code] ?? "The run has stalled, and will be tried again";

const approveDelayMs = 700;

/** Deciding an approval moves the next one under the pointer, so Approve is disabled for approveDelayMs. */
function PendingApprovals({ approvals }: Pick<Timeline, "approvals">) {
  const ids = approvals.map(({ id }) => id).join();
  const recentlyMoved = useDebounced(ids, approveDelayMs, "") !== ids;
  return approvals.map((approval) => (
    <ApprovalCard key={approval.id} approval={approval} inRun recentlyMoved={recentlyMoved} />
  ));
}

/** Timestamps are truncated to milliseconds, so entries within a node are ordered by turn and position. */
function compareEntries(a: Step | Call, b: Step | Call): number {
  const getSortKey = (e: Step | Call) =>
    ("kind" in e ? [e.kind === "output" ? Infinity : (e.turn ?? 0), -1] : [e.turn, e.position]) as [number, number];
  const [[turnA, positionA], [turnB, positionB]] = [getSortKey(a), getSortKey(b)];
  const sameTurn = a.node === b.node && turnA === turnB && turnA > 0;
  return (sameTurn ? 0 : Date.parse(a.started) - Date.parse(b.started)) || turnA - turnB || positionA - positionB;
}

function OutputValue({ output }: { output: unknown }) {
  return typeof output === "string" ? <Code>{output}</Code> : <JsonCode value={output} />;
}

function StepEntry({ run, step }: { run: Timeline; step: Step }) {
  const [dialogOpen, setDialogOpen] = useState(false);
  const { node, kind, usage, frozen } = step;
  const durationText = step.duration > 0 ? formatDuration(step.duration) : "";
  if (kind === "turn") {
    return (
      <TimelineEntry
        icon={Bot}
        title={<TurnTitle node={node} turn={step.turn} />}
        aside={[usage && formatUsage(usage), durationText].filter(Boolean).join(" · ")}
      >
        <Warnings messages={step.warnings} remedies={step.remedies} />
        {step.text && <p className="prose">{step.text}</p>}
      </TimelineEntry>
    );
  }
  if (kind === "output") {
    return (
      <TimelineEntry
        icon={CircleCheck}
        title={
          <>
            <strong>{node}</strong> finished
          </>
        }
        aside={durationText}
      >
        <Collapsible title="Its output">
          <OutputValue output={step.output} />
        </Collapsible>
      </TimelineEntry>
    );
  }
  const tools = pluralize(step.tools ?? 0, "tool");
  const toolsLink = frozen ? (
    <button type="button" className="link" onClick={() => setDialogOpen(true)}>
      {tools}
    </button>
  ) : (
    tools
  );
  return (
    <TimelineEntry
      icon={Snowflake}
      title={
        <>
          <strong>{node}</strong> froze {toolsLink}
          {step.server && ` of ${step.server}`}
        </>
      }
      aside={durationText}
    >
      <Warnings messages={step.warnings} remedies={step.remedies} />
      {step.text && (
        <Collapsible title="Prompt">
          <Code>{step.text}</Code>
        </Collapsible>
      )}
      {dialogOpen && frozen && <FrozenDialog run={run.id} list={frozen} onClose={() => setDialogOpen(false)} />}
    </TimelineEntry>
  );
}
