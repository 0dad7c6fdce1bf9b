import { Fragment, type ReactNode } from "react";

/** A list of names and values. Entries with a falsy value are omitted. */
export function DescriptionList({ entries }: { entries: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(entries).map(([name, value]) =>
        value ? (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ) : null,
      )}
    </dl>
  );
}
