import { expect, test } from "@playwright/test";
import type { Remedy } from "../api/model.ts";
import { appendRemedy } from "./remedy.ts";

test("appendRemedy words the action with its params", () => {
  expect(appendRemedy("it changed", { action: "review_tools", params: { server: "Wiki" } })).toBe(
    "it changed; review the changes under Servers › Wiki, on the Changes tab",
  );
});

test("appendRemedy omits a missing param", () => {
  expect(appendRemedy("is a secret", { action: "use_api_key" })).toBe(
    "is a secret; give it as an API key under Authentication",
  );
});

test("appendRemedy ignores a missing remedy and an unknown action", () => {
  expect(appendRemedy("it failed", undefined)).toBe("it failed");
  for (const action of ["reboot", "toString"])
    expect(appendRemedy("it failed", { action } as Remedy)).toBe("it failed");
});
