import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "react-router";
import { useAction } from "../api/action";
import { ApiError } from "../api/error";
import type { Timeline, Workflow } from "../api/model";
import { findInvalidJson } from "../form/params";
import { RunControls, RunStatus } from "../runs/RunStatus";
import { RunTimeline } from "../runs/RunTimeline";
import { routePaths } from "../shell/paths";
import { Button } from "../ui/Button";
import { useAutoScroll } from "../ui/autoScroll";
import { Form } from "../ui/Form";
import { QueryBoundary, type Query } from "../ui/QueryBoundary";
import { InputFields } from "./InputFields";
import { getInputs } from "./inputs";
import { Panel } from "./Panel";

interface Props {
  workflow: Workflow;
  environment: string;
  hidden: boolean;
  /** Set if validation errors prevent the workflow from running. */
  validationNotice: ReactNode;
  run: Query<Timeline> | undefined;
  start: (input: unknown) => Promise<{ id: string }>;
  onStarted: (id: string) => void;
  onClose: () => void;
}

export function RunPanel({ workflow, environment, hidden, validationNotice, run, start, onStarted, onClose }: Props) {
  const [input, setInput] = useState<unknown>();
  const startAction = useAction(
    async () => {
      const diagnostics = findInvalidJson(input, "input");
      if (diagnostics.length > 0) throw ApiError.invalid(diagnostics);
      return start(input ?? {});
    },
    ({ id }) => onStarted(id),
  );
  return (
    <Panel
      title="Run"
      summary={`What is on the canvas, in ${environment}`}
      tile={{ icon: Play }}
      hidden={hidden}
      onClose={onClose}
    >
      <div ref={useAutoScroll()} className="panel-body">
        <div className="stack">
          <Form
            action={startAction}
            buttons={
              <Button
                type="submit"
                variant="primary"
                icon={Play}
                disabled={!!validationNotice}
                busy={startAction.isPending}
              >
                Start run
              </Button>
            }
          >
            {validationNotice}
            <InputFields inputs={getInputs(workflow.nodes)} value={input} onChange={setInput} />
          </Form>
          {run && (
            <QueryBoundary query={run}>
              {(timeline) => (
                <>
                  <div className="row">
                    <RunStatus run={timeline} />
                    <Link className="grow small" to={routePaths.run(timeline.id)}>
                      Open the run
                    </Link>
                    <RunControls run={timeline} />
                  </div>
                  <RunTimeline run={timeline} />
                </>
              )}
            </QueryBoundary>
          )}
        </div>
      </div>
    </Panel>
  );
}
