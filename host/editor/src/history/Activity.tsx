import { useActivity } from "../api/history";
import type { Api } from "../api/model";
import { formatDuration, formatDateTime } from "../text/format";
import type { Tone } from "../ui/Badge";
import { QueryBoundary } from "../ui/QueryBoundary";

type Period = Api["Period"];

interface Props {
  server: string;
  minutes: number;
  count: number;
  /** The label of the full time range. */
  rangeLabel: string;
}

const formatCount = (n: number) => n.toLocaleString("en");
const sumBy = (periods: Period[], metric: (period: Period) => number) =>
  periods.reduce((total, period) => total + metric(period), 0);

export function Activity({ server, minutes, count, rangeLabel }: Props) {
  return (
    <QueryBoundary query={useActivity(server, minutes, count)}>
      {(periods) => {
        const periodsWithDuration = periods.filter((p) => p.meanDuration > 0);
        const mean =
          sumBy(periodsWithDuration, (p) => p.meanDuration * p.calls) / sumBy(periodsWithDuration, (p) => p.calls);
        return (
          <div className="charts">
            <Chart
              title={`Calls, ${rangeLabel}`}
              tone="accent"
              periods={periods}
              metric="calls"
              formatValue={formatCount}
              total={formatCount(sumBy(periods, (p) => p.calls))}
            />
            <Chart
              title="Errors and refusals"
              tone="bad"
              periods={periods}
              metric="errors"
              formatValue={formatCount}
              total={formatCount(sumBy(periods, (p) => p.errors))}
            />
            <Chart
              title="Mean duration"
              tone="info"
              periods={periods}
              metric="meanDuration"
              formatValue={formatDuration}
              total={mean ? formatDuration(mean) : "–"}
            />
          </div>
        );
      }}
    </QueryBoundary>
  );
}

interface ChartProps {
  title: string;
  total: string;
  tone: Tone;
  periods: Period[];
  metric: "calls" | "errors" | "meanDuration";
  formatValue: (value: number) => string;
}

function Chart({ title, total, tone, periods, metric, formatValue }: ChartProps) {
  const maxValue = Math.max(...periods.map((period) => period[metric]));
  return (
    <figure className="card chart" data-tone={tone}>
      <figcaption className="row">
        <span className="muted grow">{title}</span>
        <strong>{total}</strong>
      </figcaption>
      <svg viewBox={`0 0 ${periods.length} 100`} preserveAspectRatio="none" aria-hidden>
        {periods.map(({ start, [metric]: value }, i) => {
          const height = value > 0 ? Math.max(4, (100 * value) / maxValue) : 0;
          return (
            <rect key={start} x={i + 0.12} width={0.76} y={100 - height} height={height}>
              <title>{`${formatValue(value)} from ${formatDateTime(start)}`}</title>
            </rect>
          );
        })}
      </svg>
    </figure>
  );
}
