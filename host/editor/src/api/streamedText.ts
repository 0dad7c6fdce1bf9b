import { useSyncExternalStore } from "react";
import type { Api } from "./model";

/** The partial text of a turn that a model is generating. */
export interface StreamedTurn {
  node: string;
  turn: number;
  text: string;
  byteLength: number;
}

// This is kept outside the query cache, so that a delta renders only the text and not the whole timeline or canvas.
const turnsByRun = new Map<string, StreamedTurn[]>();
const listeners = new Set<() => void>();
const noTurns: StreamedTurn[] = [];
const encoder = new TextEncoder();

function notifyListeners(): void {
  for (const listener of listeners) listener();
}

/** Applies a delta to its node's latest turn. A delta with a mismatched offset is a duplicate, and is ignored. */
export function applyTextDelta(runId: string, { node, turn, offset, text }: Api["TextDelta"]): void {
  const turns = turnsByRun.get(runId) ?? noTurns;
  const previous = turns.find((entry) => entry.node === node);
  if (offset > 0 && (previous?.turn !== turn || previous?.byteLength !== offset)) return;
  const prefix = offset > 0 ? previous?.text : "";
  const updated = { node, turn, text: prefix + text, byteLength: offset + encoder.encode(text).length };
  turnsByRun.set(runId, previous ? turns.with(turns.indexOf(previous), updated) : [...turns, updated]);
  notifyListeners();
}

export function clearStreamedText(runId: string): void {
  if (turnsByRun.delete(runId)) notifyListeners();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useStreamedTurns(runId: string): StreamedTurn[] {
  return useSyncExternalStore(subscribe, () => turnsByRun.get(runId) ?? noTurns);
}
