import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "../ui/Button";

interface Props {
  /** The label of the add button. */
  addLabel?: string | false;
  onAdd?: () => void;
  children: ReactNode;
}

export function SectionHeader({ addLabel, onAdd, children }: Props) {
  return (
    <div className="row wrap">
      <p className="muted page-title">{children}</p>
      {addLabel && (
        <Button variant="primary" icon={Plus} onClick={onAdd}>
          {addLabel}
        </Button>
      )}
    </div>
  );
}
