import type { KeyboardEvent } from "react";
import type { ControlledProps } from "./fields";

const keyOffsets: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

export function Tabs<T extends string>({
  tabs,
  value,
  onChange,
}: ControlledProps<T> & { tabs: Partial<Record<T, string>> }) {
  const keys = Object.keys(tabs) as T[];
  function handleKeyDown(event: KeyboardEvent<HTMLElement>) {
    const offset = keyOffsets[event.key];
    if (!offset) return;
    const next = (keys.indexOf(value) + offset + keys.length) % keys.length;
    onChange(keys[next] ?? value);
    event.currentTarget.parentElement?.querySelectorAll("button")[next]?.focus();
  }
  return (
    <div className="tabs" role="tablist">
      {keys.map((key) => (
        <button
          key={key}
          type="button"
          role="tab"
          aria-selected={key === value}
          tabIndex={key === value ? 0 : -1}
          onClick={() => onChange(key)}
          onKeyDown={handleKeyDown}
        >
          {tabs[key]}
        </button>
      ))}
    </div>
  );
}
