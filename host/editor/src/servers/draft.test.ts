import { expect, test } from "@playwright/test";
import type { ServerDraft } from "../api/model.ts";
import { parseArgument, formatArgument, diffDrafts } from "./draft.ts";

const remote: ServerDraft = {
  name: "wiki",
  url: "https://wiki.example.com/mcp",
  connection: "wiki",
  floor: { approval: "always" },
};
const local: ServerDraft = { name: "notes", command: { path: "notes" }, variables: { KEPT: "", TYPED: "", GONE: "" } };

const cases: [string, ServerDraft, Partial<ServerDraft>, object][] = [
  ["no change", remote, {}, {}],
  ["no authentication", remote, { connection: undefined }, { connection: "" }],
  ["a new secret", remote, { connection: undefined, auth: { type: "bearer" } }, { auth: { type: "bearer" } }],
  [
    "variables",
    local,
    { variables: { KEPT: "", TYPED: "new", EMPTY: "" } },
    { variables: { TYPED: "new", EMPTY: "" }, removeVariables: ["GONE"] },
  ],
];

for (const [name, before, edit, expected] of cases) {
  test(`diffDrafts returns only changed fields: ${name}`, () => {
    expect(diffDrafts(before, { ...before, ...edit })).toEqual({ variables: {}, removeVariables: [], ...expected });
  });
}

test("arguments round-trip through formatArgument and parseArgument", () => {
  const args = ["-c", "a\nb", "", " padded ", '"quoted"', '""', "C:\\files"];
  const formatted = args.map(formatArgument);
  expect(formatted).toEqual(["-c", '"a\\nb"', '""', '" padded "', '"quoted"', '"\\"\\""', "C:\\files"]);
  expect(formatted.map(parseArgument)).toEqual(args);
});
