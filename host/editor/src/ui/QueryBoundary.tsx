import { CircleAlert, Lock, SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { getErrorStatus } from "../api/error";
import { capitalize } from "../text/format";
import { Button } from "./Button";
import { EmptyState, Loading } from "./EmptyState";
import { Notice } from "./Notice";

export interface Query<T> {
  data: T | undefined;
  error: Error | null;
  refetch: () => unknown;
}

/** Renders query's data, error or loading state. If a refetch fails, stale data is rendered with a warning. */
export function QueryBoundary<T>({ query, children }: { query: Query<T>; children: (data: T) => ReactNode }) {
  const { data, error, refetch } = query;
  if (data === undefined) return error ? <QueryError error={error} retry={refetch} /> : <Loading />;
  return (
    <>
      {error && <Notice tone="warn">This may be out of date: {error.message}</Notice>}
      {children(data)}
    </>
  );
}

export function QueryError({ error, retry }: { error: Error; retry: () => unknown }) {
  const message = capitalize(error.message);
  switch (getErrorStatus(error)) {
    case 403:
      return <Forbidden>{error.message}.</Forbidden>;
    case 404:
      return (
        <EmptyState icon={SearchX} tone="plain" title="Not found">
          {message}
        </EmptyState>
      );
    default:
      return (
        <EmptyState
          icon={CircleAlert}
          tone="bad"
          title="This could not be loaded"
          action={<Button onClick={() => retry()}>Try again</Button>}
        >
          {message}
        </EmptyState>
      );
  }
}

export function Forbidden({ children }: { children: ReactNode }) {
  return (
    <EmptyState icon={Lock} tone="warn" title="Your role does not allow this">
      {children} An administrator can change that under Settings.
    </EmptyState>
  );
}
