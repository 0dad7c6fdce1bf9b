import { expect, test } from "@playwright/test";
import { escapeInvisible } from "./invisible.ts";
import { isObject, parseJson } from "./json.ts";

for (const text of [
  "4611686018427387905",
  "[9007199254740993,-9007199254740993]",
  '{"a":1.50,"b":1e400,"c":-0,"d":0.1000000000000000055511}',
  '{"a":{"rawJSON":"1"},"__proto__":{"b":1E3}}',
  '{"b":1,"10":{"z":1.0,"2":[{"1":0,"0":1}]},"__proto__":{},"7":"\\"8\\": x\\\\","":null}',
]) {
  test(`parseJson round-trips ${text}`, () => {
    expect(JSON.stringify(parseJson(text))).toBe(text);
  });
}

test("parseJson returns representable numbers as numbers, and isObject rejects raw numbers", () => {
  const [small, fraction, big] = parseJson("[\n  7,\n  0.5,\n  4611686018427387905\n]") as unknown[];
  expect([small, fraction, isObject(big), JSON.stringify(big)]).toEqual([7, 0.5, false, "4611686018427387905"]);
});

for (const [text, expected] of [
  ["é 日本\n😀", "é 日本\n😀"],
  ["a\u202eb\u2066", "a\\u202eb\\u2066"],
  ["\u00a0\u00ad\u200d\u3164\ufe0f\u0085", "\\u00a0\\u00ad\\u200d\\u3164\\ufe0f\\u0085"],
  ["\u{e0041}", "\\udb40\\udc41"],
] as const) {
  test(`escapeInvisible returns ${JSON.stringify(expected)}`, () => {
    expect(escapeInvisible(text).join("")).toBe(expected);
  });
}
