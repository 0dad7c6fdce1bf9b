import type { Api } from "../api/model";
import { type ControlledProps, SelectField } from "../ui/fields";

type Floor = Api["Floor"];

const effects = [
  { value: "", label: "As the server and the block say" },
  { value: "write", label: "Always counts as a write" },
  { value: "read", label: "Offered only if marked read-only" },
];
const approvals = [
  { value: "", label: "As the block says" },
  { value: "always", label: "Every call asks" },
  { value: "never", label: "A protected write is refused" },
];

/** The minimum effect and approval policy of tools, regardless of block params. */
export function FloorFields({ subject, value, onChange }: ControlledProps<Floor> & { subject: string }) {
  const createSetter = (key: keyof Floor) => (selected: string) => onChange({ ...value, [key]: selected || undefined });
  return (
    <div className="columns">
      <SelectField
        label={`Effect of ${subject}`}
        options={effects}
        value={value.effect ?? ""}
        onChange={createSetter("effect")}
      />
      <SelectField
        label={`Approval for ${subject}`}
        options={approvals}
        value={value.approval ?? ""}
        onChange={createSetter("approval")}
      />
    </div>
  );
}
