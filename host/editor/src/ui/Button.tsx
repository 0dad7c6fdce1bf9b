import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

interface Props extends ComponentProps<"button"> {
  variant?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** A busy button ignores clicks but stays enabled, so that it keeps the focus. */
  busy?: boolean;
}

export function Button({ variant, icon: Icon, busy, children, onClick, ...rest }: Props) {
  return (
    <button
      type="button"
      className={`button ${variant ?? ""} ${children ? "" : "icon"}`}
      aria-busy={busy}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: Props & { label: string; icon: LucideIcon }) {
  return <Button variant="quiet" aria-label={label} title={label} {...rest} />;
}
