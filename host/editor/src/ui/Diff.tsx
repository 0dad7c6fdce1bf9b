import { diffLines } from "diff";
import { useMemo } from "react";
import { EscapedText } from "./Code";

const contextLines = 4;

function collapseUnchanged(lines: string[]): string[] {
  const skipped = lines.length - 2 * contextLines;
  return skipped > 1 ? lines.toSpliced(contextLines, skipped, `… ${skipped} lines are the same`) : lines;
}

export function Diff({ before, after }: { before: string; after: string }) {
  const parts = useMemo(
    () =>
      diffLines(before, after, { ignoreNewlineAtEof: true, timeout: 500 }) ?? [
        { value: before, added: false, removed: true },
        { value: after, added: true, removed: false },
      ],
    [before, after],
  );
  return (
    <pre className="code diff">
      {parts.map(({ value, added, removed }, i) => {
        const [Tag, sign, tone] = added
          ? (["ins", "+ ", "good"] as const)
          : removed
            ? (["del", "- ", "bad"] as const)
            : (["span", "  "] as const);
        const lines = value.replace(/\n$/, "").split("\n");
        return (
          <Tag key={i} data-tone={tone}>
            <EscapedText>{sign + (added || removed ? lines : collapseUnchanged(lines)).join(`\n${sign}`)}</EscapedText>
          </Tag>
        );
      })}
    </pre>
  );
}
