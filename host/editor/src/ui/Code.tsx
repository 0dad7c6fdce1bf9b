import { Check, Copy } from "lucide-react";
import { useState } from "react";
import { pluralize } from "../text/format";
import { escapeInvisible } from "../text/invisible";
import { formatJson } from "../text/json";
import { Button } from "./Button";
import { Labelled } from "./Labelled";
import { showToast } from "./toast";

export const previewLength = 20_000;

/** A code block. Text beyond previewLength is rendered only on request, because layout can take seconds. */
export function Code({
  children: text,
  exact,
  onExpand,
}: {
  children: string;
  exact?: boolean;
  onExpand?: () => void;
}) {
  const [expanded, setExpanded] = useState(false);
  function showAll() {
    setExpanded(true);
    onExpand?.();
  }
  const visibleText = expanded ? text : text.slice(0, previewLength);
  return (
    <>
      <pre className="code">{exact ? <EscapedText>{visibleText}</EscapedText> : visibleText}</pre>
      {visibleText !== text && (
        <div>
          <Button onClick={showAll}>Show {pluralize(text.length - visibleText.length, "more character")}</Button>
        </div>
      )}
    </>
  );
}

export function JsonCode({ value }: { value: unknown }) {
  return <Code exact>{formatJson(value)}</Code>;
}

// Escapes beyond this segment count are rendered without highlighting.
const maxHighlights = 2000;

/** Renders text in logical order, with invisible characters escaped. */
export function EscapedText({ children }: { children: string }) {
  const segments = escapeInvisible(children);
  return (
    <span className="exact">
      {segments.slice(0, maxHighlights).map((segment, i) =>
        i % 2 ? (
          <mark key={i} className="escape" title="An invisible character">
            {segment}
          </mark>
        ) : (
          segment
        ),
      )}
      {segments.slice(maxHighlights).join("")}
    </span>
  );
}

export function CopyButton({ text }: { text: string }) {
  const [copied, setCopied] = useState<string>();
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(text);
    } catch {
      showToast("The browser would not copy. Select the text and copy it yourself.", "bad");
    }
  }
  return (
    <Button icon={copied === text ? Check : Copy} onClick={copy}>
      {copied === text ? "Copied" : "Copy"}
    </Button>
  );
}

export function CopyField({ label, text }: { label: string; text: string }) {
  return (
    <Labelled label={label}>
      <div className="row">
        <input className="input mono" aria-label={label} readOnly value={text} onFocus={(e) => e.target.select()} />
        <CopyButton text={text} />
      </div>
    </Labelled>
  );
}
