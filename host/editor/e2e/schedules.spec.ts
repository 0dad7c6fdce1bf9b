import { getButton, expect, saveScreenshot, test } from "./fixtures/test.ts";

const source = `name: report
triggers: [{id: tick, type: cron, params: {schedule: "@every 1s"}}]
nodes: [{id: first, type: set}]
`;

test("a workflow stays in its environment until it is moved", async ({ page, admin }) => {
  await admin("POST", "/workflows", { source: source.replace("@every 1s", "@yearly") });
  await admin("POST", "/workflows/report/enable", { env: "development" });
  await admin("POST", "/workflows", { source: source.replace("@every 1s", "@monthly") });
  await page.goto("/workflows/report");
  await getButton(page, "Workflow").click();
  await getButton(page, "Enable v2 in development").click();
  await expect(page.getByText("Version 2 is enabled in development")).toBeVisible();
  await expect(page.getByText("Next tick of tick")).toBeVisible();
  await getButton(page, "Move to production").click();
  await getButton(page, "Move").click();
  await expect(page.getByText("Version 2 is enabled in production")).toBeVisible();
});

test("skipped ticks are listed with their reason", async ({ page, admin, request }) => {
  await admin("POST", "/workflows", { source });
  await admin("POST", "/users", { name: "scheduler", role: "builder" });
  const { secret } = JSON.parse(await admin("POST", "/tokens", { user: "scheduler" })) as { secret: string };
  await request.post("/api/v1/workflows/report/enable", { data: {}, headers: { Authorization: `Bearer ${secret}` } });
  await admin("PATCH", "/users/scheduler", { disabled: true });
  await page.goto("/workflows/report");
  await getButton(page, "Workflow").click();
  await page.getByText(/ticks? skipped/).click();
  await expect(page.getByText('the user "scheduler" is disabled').first()).toBeVisible();
  await saveScreenshot(page, "skipped-ticks");
});
