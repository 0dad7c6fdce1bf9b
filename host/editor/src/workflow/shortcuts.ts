import { useEffect, useEffectEvent } from "react";
import { flushSync } from "react-dom";

interface Actions {
  save?: () => void;
  undo?: () => void;
  redo?: () => void;
  close: () => void;
}

export function useShortcuts({ save, undo, redo, close }: Actions) {
  const saveLatest = useEffectEvent(() => save?.());
  const handleKeyDown = useEffectEvent((event: KeyboardEvent) => {
    const target = event.target as HTMLElement;
    if (document.querySelector("dialog[open]")) return;
    const isTextInput = target.matches("textarea, input:not([type=checkbox])");
    const key =
      (event.ctrlKey || event.metaKey ? "mod+" : "") + (event.shiftKey ? "shift+" : "") + event.key?.toLowerCase();
    if (key === "mod+s" || key === "escape") {
      if (key === "escape" && (event.isComposing || target.matches("[type=search]"))) return;
      event.preventDefault();
      flushSync(() => target.blur()); // blur commits a pending ID edit
      target.focus();
      return key === "escape" ? close() : saveLatest();
    }
    const action = { "mod+z": undo, "mod+shift+z": redo, "mod+y": redo }[key];
    if (!action || isTextInput) return;
    event.preventDefault();
    action();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => handleKeyDown(event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
