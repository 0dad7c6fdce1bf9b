import { Timer } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import type { Approval } from "../api/model";
import { EffectBadges } from "../form/toolBadges";
import { routePaths } from "../shell/paths";
import { formatDateTime, capitalize, formatMilliseconds } from "../text/format";
import { formatJson } from "../text/json";
import { Badge } from "../ui/Badge";
import { Code, EscapedText, previewLength } from "../ui/Code";
import { DescriptionList } from "../ui/DescriptionList";
import { Labelled } from "../ui/Labelled";
import { RelativeTime, useNow } from "../ui/time";
import { Decision } from "./Decision";

interface Props {
  approval: Approval;
  /** Omits the fields that the enclosing run view already displays. */
  inRun?: boolean;
  /** The card's position just changed, so a click may have been intended for the previous card. */
  recentlyMoved?: boolean;
}

/** Displays one tool call that requires approval. */
export function ApprovalCard({ approval, inRun, recentlyMoved }: Props) {
  const text = formatJson(approval.arguments);
  const [showsAll, setShowsAll] = useState(false);
  const expanded = showsAll || text.length <= previewLength;
  const { tool, server, address, block, connection, workflow, user, environment, status } = approval;
  return (
    <article className="card padded stack approval" data-status={status} aria-label={`Approval of ${tool}`}>
      <header className="stack tight">
        <div className="row wrap">
          <h2 className="prose">
            <code>
              <EscapedText>{tool}</EscapedText>
            </code>
          </h2>
          <EffectBadges tool={approval} />
          <span className="grow" />
          {status === "pending" && <ExpiryBadge expiresAt={approval.expires} />}
        </div>
        <p className="muted prose">{capitalize(approval.why)}.</p>
      </header>
      <DescriptionList
        entries={{
          Server: server ?? (!address && block),
          Address: address && <EscapedText>{address}</EscapedText>,
          Connection: connection,
          Environment: environment,
          Repaired: approval.repaired && <EscapedText>{approval.repaired.join("; ")}</EscapedText>,
          Asked: !inRun && (
            <>
              <RelativeTime time={approval.asked} /> by {user}
              {workflow && (
                <>
                  , in <Link to={routePaths.run(approval.run)}>a run of {workflow}</Link>
                </>
              )}
            </>
          ),
        }}
      />
      <Labelled label="Arguments, exactly as they are sent">
        <Code exact onExpand={() => setShowsAll(true)}>
          {text}
        </Code>
      </Labelled>
      <Decision approval={approval} expanded={expanded} recentlyMoved={recentlyMoved} />
    </article>
  );
}

function ExpiryBadge({ expiresAt }: { expiresAt: string }) {
  const remainingMs = Date.parse(expiresAt) - useNow(1000);
  return (
    <Badge
      tone={remainingMs < 5 * 60_000 ? "bad" : "warn"}
      icon={Timer}
      title={`Denied if nobody decides by ${formatDateTime(expiresAt)}`}
    >
      {remainingMs > 0 ? `${formatMilliseconds(remainingMs)} left` : "time is up"}
    </Badge>
  );
}
