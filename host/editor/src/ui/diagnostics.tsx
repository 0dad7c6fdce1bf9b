import { createContext, type ReactNode, use, useCallback, useLayoutEffect, useMemo, useState } from "react";
import type { Remedy } from "../api/model";
import { capitalize } from "../text/format";
import { appendRemedy } from "../text/remedy";
import { Notice } from "./Notice";

export interface Diagnostic {
  path: string;
  message: string;
  warning?: boolean;
  line?: number;
  remedy?: Remedy;
}

interface Scope {
  diagnostics: Diagnostic[];
  registeredPaths: string[];
  registerPath: (path: string) => () => void;
}

const Context = createContext<Scope>({ diagnostics: [], registeredPaths: [], registerPath: () => () => {} });

/** Provides diagnostics to descendant fields. UnhandledDiagnostics renders those whose path no field registered. */
export function DiagnosticScope({ diagnostics, children }: { diagnostics: Diagnostic[]; children: ReactNode }) {
  const [registeredPaths, setRegisteredPaths] = useState<string[]>([]);
  const registerPath = useCallback((path: string) => {
    setRegisteredPaths((paths) => [...paths, path]);
    return () => setRegisteredPaths((paths) => paths.toSpliced(paths.indexOf(path), 1));
  }, []);
  return (
    <Context
      value={useMemo(
        () => ({ diagnostics, registeredPaths, registerPath }),
        [diagnostics, registeredPaths, registerPath],
      )}
    >
      {children}
    </Context>
  );
}

/** Returns the diagnostics at or below path, with that prefix removed from their paths. */
export function selectDiagnostics(path: string, diagnostics: Diagnostic[]): Diagnostic[] {
  return diagnostics.filter((p) => isWithinPath(path, p)).map((p) => ({ ...p, path: p.path.slice(path.length + 1) }));
}

function isWithinPath(path: string, diagnostic: Diagnostic): boolean {
  return diagnostic.path === path || diagnostic.path.startsWith(`${path}.`);
}

export function useDiagnostics(path: string | undefined): Diagnostic[] {
  const { diagnostics, registerPath } = use(Context);
  useLayoutEffect(() => (path === undefined ? undefined : registerPath(path)), [path, registerPath]);
  return path === undefined ? [] : selectDiagnostics(path, diagnostics);
}

export function formatDiagnostic({ path, message, line, remedy }: Diagnostic): string {
  const text = appendRemedy(message, remedy);
  return [line && `Line ${line}`, path, path || line ? text : capitalize(text)].filter(Boolean).join(": ");
}

export function DiagnosticList({ diagnostics }: { diagnostics: Diagnostic[] }) {
  if (diagnostics.length === 0) return null;
  return (
    <Notice tone={diagnostics.every((p) => p.warning) ? "warn" : "bad"}>
      {diagnostics.map(formatDiagnostic).join("\n")}
    </Notice>
  );
}

export function UnhandledDiagnostics() {
  const { diagnostics, registeredPaths } = use(Context);
  return (
    <DiagnosticList diagnostics={diagnostics.filter((p) => !registeredPaths.some((path) => isWithinPath(path, p)))} />
  );
}
