import { useEnvironments } from "../api/access";
import { usePermission } from "../api/session";
import { type ControlledProps, Select } from "../ui/fields";

export function EnvironmentSelect(props: ControlledProps<string>) {
  const canRunUnprotected = usePermission("environments.open");
  const options = (useEnvironments().data ?? []).map((e) => ({
    value: e.name,
    label: e.protected ? e.name : `${e.name} (open)`,
    disabled: !e.protected && !canRunUnprotected,
  }));
  return (
    <Select
      aria-label="Environment"
      title="Writes ask for approval in a protected environment, and run at once in an open one"
      options={options}
      {...props}
    />
  );
}
