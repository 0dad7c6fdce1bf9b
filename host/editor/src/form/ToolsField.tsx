import { PlugZap } from "lucide-react";
import { useState } from "react";
import type { ParamField, Spec, Survey, SurveyedTool } from "../api/model";
import { usePermission } from "../api/session";
import { useSurvey } from "../api/workflows";
import { pluralize } from "../text/format";
import type { JsonObject } from "../text/json";
import { Button } from "../ui/Button";
import { Collapsible } from "../ui/Collapsible";
import { Notice, Warnings } from "../ui/Notice";
import { ParamInput } from "./ParamInput";
import { applyParamChanges, isFieldVisible, toStringList, getEffectiveValue } from "./params";
import { ToolChecklist } from "./ToolChecklist";
import { EffectBadges, VerdictBadge } from "./toolBadges";

interface Props {
  spec: Spec;
  field: ParamField;
  params: JsonObject;
  environment: string;
  applyChanges: (changes: JsonObject) => void;
}

/** A list of tool names, which "Test connection" turns into a checklist of the server's tools. */
export function ToolsField({ spec, field, params, environment, applyChanges }: Props) {
  const { fields } = spec;
  const conditions = field.showIf ?? [];
  const visible = isFieldVisible(field, fields, params);
  const names = toStringList(params[field.key]);
  const inverted = conditions.some((c) => getEffectiveValue(c.key, fields, params) === "except");
  const isExplicitlySelected = (tool: SurveyedTool) => visible && !inverted && names.includes(tool.name);

  // Omitting the selection keeps the params valid while no tool is selected.
  const paramsWithoutSelection = applyParamChanges(
    fields,
    params,
    Object.fromEntries([field, ...conditions].map(({ key }) => [key, undefined])),
  );
  // Choice fields affect only verdicts, so they refetch automatically. Any other field may change the target server, so
  // it requires another click.
  const target = JSON.stringify(fields.filter((f) => f.kind !== "choice").map((f) => paramsWithoutSelection[f.key]));
  const [testedTarget, setTestedTarget] = useState<string>();
  const isTested = testedTarget === target;
  const survey = useSurvey(target, { type: spec.type, params: paramsWithoutSelection }, environment, isTested);
  const surveyResult = isTested && !survey.error ? survey.data : undefined;

  const namesInput = visible && (
    <ParamInput
      field={field}
      path={`params.${field.key}`}
      value={params[field.key]}
      onChange={(value) => applyChanges({ [field.key]: value })}
    />
  );
  return (
    <div className="stack tight">
      <div className="row">
        <Button
          icon={PlugZap}
          busy={survey.isFetching}
          disabled={!usePermission("tools.execute")}
          onClick={() => (isTested ? survey.refetch() : setTestedTarget(target))}
        >
          Test connection
        </Button>
        <output className="small toned" data-tone={surveyResult ? "good" : "plain"}>
          {surveyResult
            ? `Connected. ${pluralize(surveyResult.tools.length, "tool")} available.`
            : "Lists the server's tools. Calls none."}
        </output>
      </div>
      {isTested && survey.error && (
        <div ref={scrollIntoView}>
          <Notice tone="bad">Could not connect: {survey.error.message}</Notice>
        </div>
      )}
      {surveyResult && (
        <div ref={scrollIntoView} className="stack tight">
          <Warnings messages={getSurveyWarnings(surveyResult)} />
          <Warnings
            messages={listWriteReasons(
              surveyResult.tools.filter((tool) => !visible || names.includes(tool.name) !== inverted),
            )}
          />
          <ToolChecklist
            tools={surveyResult.tools}
            checkedNames={visible ? names : undefined}
            inverted={inverted}
            isExcludedFromSelectAll={inverted ? undefined : requiresExplicitSelection}
            onChange={(checkedNames) =>
              applyChanges({ [field.key]: checkedNames.length > 0 ? checkedNames : undefined })
            }
            onStartSelection={() => applyChanges(Object.fromEntries(conditions.map((c) => [c.key, c.in[0]])))}
            note={`Verdicts are for ${environment}.`}
            renderBadges={(tool) => (
              <>
                <EffectBadges tool={tool} />
                <VerdictBadge
                  tool={
                    requiresExplicitSelection(tool) && !isExplicitlySelected(tool)
                      ? { ...tool, verdict: "withheld" }
                      : tool
                  }
                />
              </>
            )}
          />
        </div>
      )}
      {surveyResult && namesInput ? <Collapsible title="Type the names">{namesInput}</Collapsible> : namesInput}
    </div>
  );
}

/** Reports whether the tool counts as a read, and runs without approval, only when it is selected by name. */
function requiresExplicitSelection({ verdict, note }: SurveyedTool): boolean {
  return verdict !== "withheld" && note !== undefined;
}

/** Returns one message for each distinct reason that unannotated tools count as writes. */
function listWriteReasons(tools: SurveyedTool[]): string[] {
  return [...Map.groupBy(tools, (tool) => tool.writeReason)].flatMap(([reason, { length }]) =>
    reason ? [`${pluralize(length, "tool")} counted as ${length === 1 ? "a write" : "writes"}: ${reason}.`] : [],
  );
}

function scrollIntoView(element: HTMLElement | null) {
  // Rows render one frame later, after the virtual list has been measured.
  requestAnimationFrame(() => element?.scrollIntoView({ block: "nearest" }));
}

function getSurveyWarnings(survey: Survey): string[] {
  return [...survey.warnings, ...survey.setAside.map((tool) => `${tool.name} is excluded: ${tool.reason}`)];
}
