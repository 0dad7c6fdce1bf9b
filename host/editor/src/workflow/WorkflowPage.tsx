import { useState } from "react";
import { useSearchParams } from "react-router";
import { useCatalog, useWorkflow } from "../api/workflows";
import { useRouteName } from "../shell/paths";
import { Loading } from "../ui/EmptyState";
import { QueryError } from "../ui/QueryBoundary";
import { Editor } from "./Editor";
import { createBlankWorkflow } from "./blank";

export function WorkflowPage() {
  const name = useRouteName();
  return <WorkflowLoader key={name} name={name} />;
}

function WorkflowLoader({ name }: { name: string }) {
  const isNew = useSearchParams()[0].has("new");
  const catalog = useCatalog();
  const stored = useWorkflow(name, !isNew);
  const [initial, setInitial] = useState(
    isNew ? { workflow: createBlankWorkflow(name), source: "", version: 0 } : undefined,
  );
  if (!initial && stored.data) setInitial(stored.data);

  if (initial && catalog.data)
    return <Editor name={name} catalog={catalog.data} initial={initial} stored={stored.data} />;
  const failed = [stored, catalog].find((query) => query.error);
  return failed?.error ? <QueryError error={failed.error} retry={failed.refetch} /> : <Loading />;
}
