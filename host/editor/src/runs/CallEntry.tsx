import { Scissors, Wrench } from "lucide-react";
import type { Api, Call } from "../api/model";
import { EffectBadges } from "../form/toolBadges";
import { formatDuration, formatBytes } from "../text/format";
import { appendRemedy } from "../text/remedy";
import { Badge } from "../ui/Badge";
import { Code, EscapedText, JsonCode } from "../ui/Code";
import { DescriptionList } from "../ui/DescriptionList";
import { Collapsible } from "../ui/Collapsible";
import { Labelled } from "../ui/Labelled";
import { formatAcknowledgement } from "./Acknowledge";
import { StatusBadge } from "./RunStatus";

export function CallEntry({ call }: { call: Call }) {
  const { result, code } = call;
  return (
    <div className="call">
      <Collapsible
        title={
          <>
            <code className="clip">
              <EscapedText>{call.tool}</EscapedText>
            </code>
            <EffectBadges tool={call} />
            <span className="grow" />
            {result?.cutFrom && (
              <Badge tone="warn" icon={Scissors}>
                cut
              </Badge>
            )}
            {call.repaired && (
              <Badge tone="info" icon={Wrench}>
                repaired
              </Badge>
            )}
            <StatusBadge status={call.status} />
            {call.sent && <span className="call-time wide-only">{formatDuration(call.duration)}</span>}
          </>
        }
      >
        <CallDetails call={call} />
      </Collapsible>
      {code && (
        <p className="call-cause prose">{appendRemedy(result?.content[0]?.text?.slice(0, 300) ?? code, call.remedy)}</p>
      )}
      {call.warning && <p className="call-cause prose">Warning: {call.warning.slice(0, 300)}</p>}
    </div>
  );
}

export function CallDetails({ call }: { call: Call }) {
  const { result, decision } = call;
  return (
    <>
      <DescriptionList
        entries={{
          Server: call.server ?? call.address ?? call.block,
          Sent: !call.sent && "No: the tool did not run",
          Retries: call.retry && `${call.retry.attempts}, after: ${call.retry.cause}`,
          Acknowledged: call.acknowledgement && formatAcknowledgement(call.acknowledgement),
          Code: !result && call.code,
          Repaired: call.repaired?.join("; "),
          [decision?.approved ? "Approved by" : "Denied by"]:
            decision?.by && [decision.by, decision.reason].filter(Boolean).join(": "),
        }}
      />
      <Labelled label="Arguments">
        <JsonCode value={call.arguments} />
      </Labelled>
      {result && (
        <Labelled label={result.cutFrom ? `Result, cut from ${formatBytes(result.cutFrom)}` : "Result"}>
          {result.content.map((part, i) => (
            <ResultPart key={i} part={part} />
          ))}
          {result.structuredContent !== undefined && <JsonCode value={result.structuredContent} />}
        </Labelled>
      )}
    </>
  );
}

// SVG is deliberately excluded: it is a document format that can contain scripts.
const imageMimeTypes = ["image/png", "image/jpeg", "image/gif", "image/webp"];

function ResultPart({ part: { type, text, data, mimeType = "", uri, name } }: { part: Api["Part"] }) {
  if (type === "image" && data && imageMimeTypes.includes(mimeType) && !/[^A-Za-z0-9+/=\s]/.test(data)) {
    return <img className="result-image" alt="From the tool's result" src={`data:${mimeType};base64,${data}`} />;
  }
  return (
    <Code>{type === "text" ? (text ?? "") : [`[${type}]`, name, uri, mimeType, text].filter(Boolean).join(" ")}</Code>
  );
}
