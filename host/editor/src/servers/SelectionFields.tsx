import type { Api } from "../api/model";
import { EffectBadges } from "../form/toolBadges";
import { ToolChecklist } from "../form/ToolChecklist";
import { type ControlledProps, LinesField, SelectField } from "../ui/fields";

type Selection = Api["Selection"];

const includeModeLabels: Record<Api["Include"], string> = {
  all: "All, and any added later",
  selected: "Only these",
  except: "All except these",
  none: "None",
};

/** A server's allow-list. tools is undefined until the server has listed them. */
export function SelectionFields({
  tools,
  value,
  onChange,
}: ControlledProps<Selection> & { tools: Api["ServerTool"][] | undefined }) {
  const { include = "all", tools: names = [] } = value;
  const usesNameList = (mode: string) => mode === "selected" || mode === "except";
  const unlistedNames = tools?.map((tool) => tool.name).filter((name) => !names.includes(name));
  // Switching between "selected" and "except" inverts the list, so the same tools stay offered.
  const handleSelect = (mode: string) =>
    onChange({
      include: mode as Api["Include"],
      tools: usesNameList(mode) && usesNameList(include) ? unlistedNames : undefined,
    });
  const setToolNames = (checkedNames: string[]) =>
    onChange({ include: include === "none" ? "selected" : include, tools: checkedNames });
  return (
    <>
      <SelectField
        label="Tools offered"
        path="selection.include"
        value={include}
        onChange={handleSelect}
        options={Object.entries(includeModeLabels).map(([mode, label]) => ({ value: mode, label }))}
        help={
          tools
            ? "An agent never learns of a tool that is not offered."
            : "Test the connection to list this server's tools."
        }
      />
      {tools ? (
        <ToolChecklist
          tools={tools}
          checkedNames={include === "all" ? undefined : names}
          inverted={include === "except"}
          renderBadges={(tool) => <EffectBadges tool={tool} />}
          onChange={setToolNames}
          onStartSelection={() => onChange({ include: "selected", tools: tools.map((tool) => tool.name) })}
        />
      ) : (
        usesNameList(include) && (
          <LinesField
            label="Tools"
            path="selection.tools"
            placeholder="One a line"
            value={names}
            onChange={setToolNames}
          />
        )
      )}
    </>
  );
}
