import { useSyncExternalStore } from "react";

function subscribe(notify: () => void) {
  addEventListener("storage", notify);
  return () => removeEventListener("storage", notify);
}

/** A preference persisted in localStorage. Do not store secrets in it. */
export function useLocalStorage(key: string, defaultValue: string): [string, (value: string) => void] {
  return [
    useSyncExternalStore(subscribe, () => localStorage.getItem(key) ?? defaultValue),
    (value) => {
      localStorage.setItem(key, value);
      dispatchEvent(new StorageEvent("storage")); // the native event fires only in other tabs
    },
  ];
}
