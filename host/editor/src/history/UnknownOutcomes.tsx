import { Link } from "react-router";
import { acknowledgeUnknownOutcome, useUnknownOutcomes } from "../api/history";
import { AcknowledgeButton } from "../runs/Acknowledge";
import { routePaths } from "../shell/paths";
import { formatDateTime } from "../text/format";
import { EscapedText, JsonCode } from "../ui/Code";
import { Collapsible } from "../ui/Collapsible";
import { Notice } from "../ui/Notice";

/** Lists the writes whose repeat needs approval until they are acknowledged. */
export function UnknownOutcomes() {
  return useUnknownOutcomes().data?.map(({ id, run, calls }) => {
    const call = calls.at(-1);
    return (
      <Notice
        key={`${id} ${run}`}
        tone="warn"
        action={
          run ? (
            <Link to={routePaths.run(run)}>Open the run</Link>
          ) : (
            <AcknowledgeButton submit={(note) => acknowledgeUnknownOutcome(id, note)} />
          )
        }
      >
        {call ? (
          <>
            The outcome of <EscapedText>{call.tool}</EscapedText> on {call.server ?? call.address}, called by{" "}
            {call.user} at {formatDateTime(call.started)}, is unknown.
            <Collapsible title="Arguments">
              <JsonCode value={call.arguments} />
            </Collapsible>
          </>
        ) : (
          `The outcome of write ${id} is unknown, and its history has been deleted.`
        )}
      </Notice>
    );
  });
}
