import { readFileSync } from "node:fs";
import { join } from "node:path";
import { getButton, expect, getField, saveScreenshot, test } from "./fixtures/test.ts";
import { repositoryRoot } from "./fixtures/product.ts";

test("the demo's refusals, truncation and approval appear in the timeline and history", async ({
  page,
  admin,
  helpdesk,
}) => {
  const demo = readFileSync(join(repositoryRoot, "examples/demo.yaml"), "utf8");
  await admin("POST", "/servers", { name: "Tickets", url: helpdesk.url });
  await admin("POST", "/workflows", { source: demo.replace(/url: .*/, "server: Tickets") });
  await page.goto("/workflows");
  await page.getByRole("link", { name: "demo" }).waitFor();
  await saveScreenshot(page, "workflows");
  await page.getByRole("link", { name: "demo" }).click();
  await getButton(page, "Run").click();
  await getButton(page, "Start run").click();
  await page.getByRole("article").waitFor();
  await saveScreenshot(page, "editor-demo");

  await page.getByRole("link", { name: /Approvals/ }).click();
  await page.getByRole("heading", { name: "Approvals" }).waitFor();
  await getButton(page, "Approve").waitFor();
  await saveScreenshot(page, "approvals");
  await getButton(page, "Approve").click();
  await page.getByRole("link", { name: "a run of demo" }).click();
  await expect(page.locator(".call")).toHaveText([
    /search.*succeeded/,
    /fetch.*refused.*invalid_arguments/,
    /fetch.*succeeded/,
    /fetch.*cut.*succeeded/,
    /refused.*limit_reached/,
    /close.*succeeded/,
  ]);
  await saveScreenshot(page, "run");

  await page.goto("/settings/account");
  await getField(page, "Theme").selectOption("dark");
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(18, 19, 23)");
  await saveScreenshot(page, "settings-account");
  await page.getByRole("link", { name: "Servers" }).click();
  await page.getByRole("link", { name: "Tickets" }).waitFor();
  await saveScreenshot(page, "servers");
  await page.getByRole("link", { name: "Tickets" }).click();
  await page.getByRole("tab", { name: "History" }).click();
  await expect(page.getByRole("figure")).toContainText(["6", "2", "ms"]);
  await expect(page.getByRole("row", { name: "close" })).toContainText(/succeeded.*admin.*demo.*admin/);
  await saveScreenshot(page, "server-history");

  await page.getByRole("link", { name: "History" }).click();
  await getField(page, "Server").waitFor();
  await getField(page, "Status").selectOption("refused");
  await expect(getButton(page, "fetch")).toHaveCount(2);
  await saveScreenshot(page, "history");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Export" }).click(),
  ]);
  expect(
    readFileSync(await download.path(), "utf8")
      .trim()
      .split("\n"),
  ).toHaveLength(2);
});

test("the run list paginates on scroll", async ({ page, admin }) => {
  for (const name of ["oldest", "later"])
    await admin("POST", "/workflows", { source: `{name: ${name}, nodes: [{id: a, type: set}]}` });
  await admin("POST", "/workflows/oldest/runs?wait=true", {});
  for (let batch = 0; batch < 11; batch++)
    await Promise.all(Array.from({ length: 10 }, () => admin("POST", "/workflows/later/runs?wait=true", {})));
  await page.goto("/runs");
  await page.getByRole("rowgroup").hover();
  await saveScreenshot(page, "runs");
  await expect(async () => {
    await page.mouse.wheel(0, 5000);
    await expect(page.getByRole("link", { name: "oldest" })).toBeVisible({ timeout: 500 });
  }).toPass();
  expect(await page.getByRole("row").count()).toBeLessThan(40);
  await getField(page, "Workflow").selectOption("oldest");
  await expect(page.getByRole("row")).toHaveCount(2);
});

test("the assistant calls a registered server after approval", async ({ page, admin, helpdesk }) => {
  await admin("POST", "/servers", { name: "Helpdesk", url: helpdesk.url });
  await page.goto("/assistant");
  await getField(page, "Provider").selectOption("script");
  const call = {
    tool: "mcpCallTool",
    arguments: { server_id: "Helpdesk", tool_name: "search", arguments: { query: "VPN" } },
  };
  await getField(page, "Turns").fill(JSON.stringify([{ calls: [call] }, { say: "Ticket 103 is about the VPN." }]));
  await getField(page, "Message").fill("@mcp Is there a ticket about the VPN?");
  await getButton(page, "Send").click();
  await expect(page.getByRole("article")).toContainText(/search.*Helpdesk.*VPN/s);
  await saveScreenshot(page, "assistant");
  await getButton(page, "Approve").click();
  await expect(page.getByRole("log")).toContainText("Ticket 103 is about the VPN.");
});
