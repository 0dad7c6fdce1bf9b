import { useEffect, useRef, useState } from "react";
import type { Tone } from "./Badge";
import { toneIcons } from "./Notice";

interface Toast {
  text: string;
  tone: Tone;
}

let setActiveToast: (showToast: Toast) => void = () => {};

export function showToast(text: string, tone: Tone = "good") {
  setActiveToast({ text, tone });
}

/** Displays the latest toast. It is a popover, so that it renders above an open dialog. */
export function Toasts() {
  const ref = useRef<HTMLOutputElement>(null);
  const [current, setCurrent] = useState<Toast>();
  useEffect(() => {
    setActiveToast = setCurrent;
    if (!current) return;
    ref.current?.hidePopover();
    ref.current?.showPopover();
    const timer = setTimeout(() => setCurrent(undefined), current.tone === "bad" ? 8000 : 3500);
    return () => clearTimeout(timer);
  }, [current]);
  const Icon = toneIcons[current?.tone ?? "plain"];
  return (
    <output ref={ref} className="toasts" popover="manual">
      {current && (
        <span className="toast row" data-tone={current.tone}>
          <Icon className="toned" />
          <span className="prose">{current.text}</span>
        </span>
      )}
    </output>
  );
}
