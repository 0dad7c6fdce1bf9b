import type { Api } from "../api/model";
import { appendRemedy } from "../text/remedy";
import { capitalize } from "../text/format";
import { Notice } from "../ui/Notice";
import { useNow } from "../ui/time";

interface TestState {
  isPending: boolean;
  submittedAt: number;
  data?: Api["ServerReport"];
  error: Error | null;
}

export function TestOutcome({ test, local }: { test: TestState; local: boolean }) {
  if (test.isPending) return <Progress since={test.submittedAt} local={local} />;
  if (test.error) return <Notice tone="bad">{capitalize(test.error.message)}</Notice>;
  return test.data ? (
    <Notice tone={test.data.ok ? "good" : "bad"}>{appendRemedy(test.data.message, test.data.remedy)}</Notice>
  ) : null;
}

function Progress({ since, local }: { since: number; local: boolean }) {
  const seconds = Math.max(0, Math.round((useNow(1000) - since) / 1000));
  return (
    <Notice>
      {local ? "Starting the server" : "Connecting"}… <span aria-hidden>{seconds} s</span>
      {local && "\nThe first time, a command such as npx downloads the server, which can take up to 90 seconds."}
    </Notice>
  );
}
