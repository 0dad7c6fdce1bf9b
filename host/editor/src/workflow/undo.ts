import { useCallback, useState } from "react";

const maxUndoSteps = 200;
const coalesceWindowMs = 1000;

interface UndoHistory<T> {
  past: T[];
  present: T;
  future: T[];
  last?: { key: string; at: number };
}

/** A value with undo and redo. Changes with the same key within coalesceWindowMs form one step. */
export function useUndoable<T>(initial: T) {
  const [{ past, present, future }, setHistory] = useState<UndoHistory<T>>({ past: [], present: initial, future: [] });

  const change = useCallback((edit: (value: T) => T, key?: string) => {
    const at = Date.now();
    setHistory((history) => {
      const shouldCoalesce = key !== undefined && key === history.last?.key && at - history.last.at < coalesceWindowMs;
      return {
        past: shouldCoalesce ? history.past : [...history.past.slice(-maxUndoSteps), history.present],
        present: edit(history.present),
        future: [],
        last: key === undefined ? undefined : { key, at },
      };
    });
  }, []);

  const [previous, next] = [past.at(-1), future[0]];
  return {
    value: present,
    change,
    undo: previous && (() => setHistory({ past: past.slice(0, -1), present: previous, future: [present, ...future] })),
    redo: next && (() => setHistory({ past: [...past, present], present: next, future: future.slice(1) })),
  };
}
