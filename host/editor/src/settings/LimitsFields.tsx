import { useEnvironments, useRoles } from "../api/access";
import type { Api } from "../api/model";
import { type ControlledProps, CheckboxGroupField, toNameOptions } from "../ui/fields";

export function LimitsFields({ value, onChange }: ControlledProps<Api["Limits"]>) {
  const help = "With none ticked, any.";
  return (
    <>
      <CheckboxGroupField
        label="Only in these environments"
        path="limits.environments"
        help={help}
        options={toNameOptions(useEnvironments().data)}
        value={value.environments ?? []}
        onChange={(environments) => onChange({ ...value, environments })}
      />
      <CheckboxGroupField
        label="Only for these roles"
        path="limits.roles"
        help={help}
        options={toNameOptions(useRoles().data)}
        value={value.roles ?? []}
        onChange={(roles) => onChange({ ...value, roles })}
      />
    </>
  );
}
