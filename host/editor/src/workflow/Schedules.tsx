import type { Api } from "../api/model";
import { useSchedules } from "../api/workflows";
import { formatDateTime, pluralize } from "../text/format";
import { Collapsible } from "../ui/Collapsible";
import { Notice } from "../ui/Notice";

/** Shows the next, delayed and skipped ticks of each schedule of an enabled workflow. */
export function Schedules({ name }: { name: string }) {
  const { data, error } = useSchedules(name);
  if (error) return <Notice tone="bad">{error.message}</Notice>;
  return data?.map((schedule) => <Schedule key={schedule.trigger} schedule={schedule} />);
}

function Schedule({ schedule: { trigger, next, delayed, skipped } }: { schedule: Api["ScheduleStatus"] }) {
  const skippedCount = skipped.reduce((sum, { count }) => sum + count, 0);
  return (
    <div className="stack tight">
      <p>
        Next tick of <strong>{trigger}</strong>: {next ? formatDateTime(next) : "none"}
      </p>
      {delayed && (
        <Notice tone="warn">
          The tick of {formatDateTime(delayed.time)} is delayed: {delayed.detail}.
        </Notice>
      )}
      {skippedCount > 0 && (
        <Collapsible title={`${pluralize(skippedCount, "tick")} skipped`}>
          {skipped.map(({ first, last, count, reason, detail }) => (
            <div key={`${first} ${last} ${reason}`}>
              <p>
                {pluralize(count, "tick")}: {detail}
              </p>
              <p className="muted">
                {formatDateTime(first)}
                {count > 1 && ` to ${formatDateTime(last)}`}
              </p>
            </div>
          ))}
        </Collapsible>
      )}
    </div>
  );
}
