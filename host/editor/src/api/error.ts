import { appendRemedy } from "../text/remedy";
import { formatDiagnostic, type Diagnostic } from "../ui/diagnostics";
import type { Remedy } from "./model";

/** A failed API request. status is 0 if no response was received. */
export class ApiError extends Error {
  readonly status: number;
  readonly diagnostics: Diagnostic[];

  constructor(status: number, message: string, diagnostics: Diagnostic[] = [], remedy?: Remedy) {
    // message has one line for each diagnostic, and each line needs its own remedy.
    super(
      diagnostics.some((d) => d.remedy) ? diagnostics.map(formatDiagnostic).join("\n") : appendRemedy(message, remedy),
    );
    this.status = status;
    this.diagnostics = diagnostics;
  }

  static invalid(diagnostics: Diagnostic[]): ApiError {
    return new ApiError(422, diagnostics.map(formatDiagnostic).join("\n"), diagnostics);
  }
}

export function getErrorStatus(error: unknown): number | undefined {
  return error instanceof ApiError ? error.status : undefined;
}

export function getDiagnostics(error: Error | null): Diagnostic[] {
  if (!error) return [];
  return error instanceof ApiError && error.diagnostics.length > 0
    ? error.diagnostics
    : [{ path: "", message: error.message }];
}
