import { expect, getButton, getField, saveScreenshot, test } from "./fixtures/test.ts";

test("tools are marked as reads in bulk, and a changed one loses its mark", async ({ page, admin, remote }) => {
  const reads = Array.from({ length: 30 }, (_, i) => ({ name: `get_${i}`, description: `Returns record ${i}.` }));
  const writes = [{ name: "refund" }, { name: "get_and_delete", annotations: { readOnlyHint: false } }];
  remote.tools = [...reads, ...writes];
  await admin("POST", "/servers", { name: "Billing", url: `${remote.origin}/mcp` });
  await admin("POST", "/servers/Billing/test");
  await page.goto("/servers/Billing");
  await getButton(page, "Mark reads").click();
  await getField(page, "Filter tools").fill("get_");
  await getButton(page, "All found").click();
  await saveScreenshot(page, "read-marks-select");
  await getButton(page, "Review 30 tools").click();
  await expect(page.getByRole("dialog")).toContainText("Returns record 29.");
  await saveScreenshot(page, "read-marks-confirm");
  await getButton(page, "Mark 30 tools").click();
  await expect(page.getByRole("row", { name: "get_0" })).toContainText(/marked\s*read/);

  remote.tools = [{ name: "get_0", description: "Deletes record 0." }, ...reads.slice(1), ...writes];
  await getButton(page, "Test connection").click();
  await expect(page.getByRole("row", { name: "get_0" })).toContainText(/read mark lost\s*write/);
  await getButton(page, "Mark reads").click();
  await getField(page, "Show").selectOption("lost");
  await page.getByRole("checkbox", { name: "get_0" }).check();
  await getButton(page, "Review 1 tool").click();
  await expect(page.getByRole("insertion")).toContainText("Deletes record 0.");
  await getButton(page, "Back").click();
  await getField(page, "Show").selectOption("marked");
  await getButton(page, "All").click();
  await getButton(page, "Unmark 30 tools").click();
  await expect(page.getByRole("row", { name: "get_0" })).toContainText(/unannotated\s*write/);
});
