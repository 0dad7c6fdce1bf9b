import { useFrozenTools } from "../api/runs";
import { EffectBadges } from "../form/toolBadges";
import { ToolTable } from "../servers/ToolTable";
import { pluralize } from "../text/format";
import { Code } from "../ui/Code";
import { Dialog } from "../ui/Dialog";
import { Collapsible } from "../ui/Collapsible";
import { QueryBoundary } from "../ui/QueryBoundary";

export function FrozenDialog({ run, list, onClose }: { run: string; list: string; onClose: () => void }) {
  return (
    <Dialog title="Frozen tools" wide onClose={onClose}>
      <p className="muted">Read once, when the agent started, and shown by the names that the model saw.</p>
      <QueryBoundary query={useFrozenTools(run, list)}>
        {({ blocks }) => {
          const withheld = blocks.flatMap(
            (block) => block.withheld?.map(({ name, reason }) => `${name}: ${reason}`) ?? [],
          );
          const tools = blocks.flatMap((block) => block.tools.map((tool) => ({ ...tool, name: tool.exposedName })));
          return (
            <>
              <ToolTable tools={tools} renderBadges={(tool) => <EffectBadges tool={tool} />} />
              {withheld.length > 0 && (
                <Collapsible title={`${pluralize(withheld.length, "tool")} withheld`}>
                  <Code exact>{withheld.join("\n")}</Code>
                </Collapsible>
              )}
            </>
          );
        }}
      </QueryBoundary>
    </Dialog>
  );
}
