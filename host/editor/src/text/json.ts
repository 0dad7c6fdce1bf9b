/** A number that a double cannot round-trip. JSON.stringify emits its source text unchanged. */
interface RawNumber {
  readonly rawJSON: string;
}

declare global {
  interface JSON {
    rawJSON(text: string): RawNumber;
    isRawJSON(value: unknown): value is RawNumber;
  }
}

export type JsonObject = Record<string, unknown>;

export const supportsRawJson = "rawJSON" in JSON;

// A reviver makes parsing several times slower, so it is used only if a number might not round-trip.
const lossyNumberPattern = /(?:^|[:,[])\s*(?:-?\d+[.eE]|-?\d{16}|-0)/;

const integerKeyPattern = /"\d+"\s*:/;
// Every string is matched, so that a match never starts inside one.
const stringPattern = /"([^"\\]*(?:\\.[^"\\]*)*)"(\s*:)?/g;

/** Like JSON.parse, but preserves the source text of numbers and the order of keys. */
export function parseJson(text: string): unknown {
  if (!integerKeyPattern.test(text))
    return lossyNumberPattern.test(text) ? JSON.parse(text, preserveNumber) : JSON.parse(text);
  JSON.parse(text); // so that a syntax error quotes the original text
  // Prefix every key with a letter, so that integer keys are not reordered during parsing.
  const prefixedText = text.replace(stringPattern, (string, key, colon) => (colon ? `"k${key}":` : string));
  return JSON.parse(prefixedText, (key, value: unknown, context?: Context) =>
    isObject(value)
      ? createOrderedObject(Object.entries(value).map(([name, member]) => [name.slice(1), member]))
      : preserveNumber(key, value, context),
  );
}

interface Context {
  source: string;
}

function preserveNumber(_key: string, value: unknown, context?: Context): unknown {
  return typeof value === "number" && context && String(value) !== context.source
    ? JSON.rawJSON(context.source)
    : value;
}

/** Object.fromEntries, except that a key such as "7" is not moved to the front. Spreading the result would move it. */
export function createOrderedObject<T>(entries: [string, T][]): Record<string, T> {
  const object = Object.fromEntries(entries);
  const keys = [...new Set(entries.map(([key]) => key))];
  return Object.keys(object).every((key, i) => key === keys[i]) ? object : new Proxy(object, { ownKeys: () => keys });
}

export function mapValues<T, U>(object: Record<string, T>, transform: (member: T) => U): Record<string, U> {
  return createOrderedObject(Object.entries(object).map(([key, member]) => [key, transform(member)]));
}

export function formatJson(value: unknown): string {
  return JSON.stringify(value, null, 2) ?? "";
}

export function isJsonEqual(a: unknown, b: unknown): boolean {
  return a === b || JSON.stringify(a) === JSON.stringify(b);
}

/** User input that is not valid JSON. It is stored in the document so that it is not lost. */
export class InvalidJson {
  readonly text: string;
  readonly reason: string;

  constructor(text: string, reason: string) {
    this.text = text;
    this.reason = reason;
  }

  toJSON() {
    return this.text;
  }
}

export function tryParseJson(text: string): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    return new InvalidJson(text, `is not valid JSON: ${(error as Error).message}`);
  }
}

export function isObject(value: unknown): value is JsonObject {
  if (typeof value !== "object" || value === null) return false;
  return !Array.isArray(value) && !JSON.isRawJSON(value) && !(value instanceof InvalidJson);
}

export function asObject(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

/** Returns a string unchanged, and any other value formatted as JSON. */
export function toDisplayString(value: unknown): string {
  if (value instanceof InvalidJson) return value.text;
  return typeof value === "string" ? value : formatJson(value ?? undefined);
}
