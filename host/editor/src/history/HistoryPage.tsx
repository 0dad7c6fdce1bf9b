import { Page } from "../ui/Page";
import { Calls } from "./Calls";
import { UnknownOutcomes } from "./UnknownOutcomes";

export function HistoryPage() {
  return (
    <Page title="History" summary="Every attempt to call a tool, refusals too.">
      <UnknownOutcomes />
      <Calls />
    </Page>
  );
}
