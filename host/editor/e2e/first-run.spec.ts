import { getButton, expect, getField, password, saveScreenshot, test } from "./fixtures/test.ts";

test("first-run flow from setup to an approved write", async ({ page, product, helpdesk }) => {
  await page.goto(product.setup);
  await getField(page, "User name").fill("admin");
  await getField(page, "Password").fill(password);
  await getField(page, "Password again").fill(password);
  await saveScreenshot(page, "setup");
  await getButton(page, "Create and log in").click();

  await expect(page.getByText("No workflows yet")).toBeVisible();
  await saveScreenshot(page, "workflows-empty");
  await getButton(page, "New workflow").click();
  await getField(page, "Name").fill("triage");
  await getButton(page, "Create").click();

  const agent = page.getByRole("group", { name: "Agent assistant" });
  await expect(agent).toBeVisible();
  await saveScreenshot(page, "editor-new");
  await getButton(page, "MCP Tool").dragTo(agent);
  await expect(page.getByLabel("Link from mcp_tool to assistant")).toBeAttached();
  await expect(getField(page, "Server URL")).toHaveAccessibleDescription(/is required/i);
  await saveScreenshot(page, "editor-dropped");

  await page.getByRole("tab", { name: "Help" }).click();
  await saveScreenshot(page, "editor-help");
  await getButton(page, "Apply: Two tools of a server").click();
  await expect(getField(page, "Server URL")).toHaveValue("https://mcp.example.com/mcp");
  await getField(page, "Server URL").fill(helpdesk.url);
  await getField(page, "Name").fill("tickets");

  await getButton(page, "Test connection").click();
  await expect(page.getByText("Connected. 4 tools available.")).toBeVisible();
  const getToolRow = (name: string) => page.locator("label").filter({ has: page.getByRole("checkbox", { name }) });
  await expect(getToolRow("search")).toContainText(/read\s*runs/);
  await expect(getToolRow("delete")).toContainText(/write\s*can delete\s*asks/);
  await getField(page, "Environment").selectOption("development");
  await expect(getToolRow("close")).toContainText("runs");
  await getField(page, "Environment").selectOption("production");
  await getField(page, "Human approval").selectOption("never");
  await expect(getToolRow("close")).toContainText("refused");
  await getField(page, "Human approval").selectOption("environment");
  await page.getByRole("checkbox", { name: "close" }).check();
  await expect(page.getByText("3 of 4 tools chosen")).toBeVisible();
  await saveScreenshot(page, "editor-checklist");

  await agent.click();
  await getField(page, "Provider").selectOption("script");
  const turns = [
    { calls: [{ tool: "tickets__search", arguments: { query: "printer" } }] },
    { say: "Ticket 101 is fixed.", calls: [{ tool: "tickets__close", arguments: { id: 101, note: "New roller." } }] },
    { say: "I closed ticket 101." },
  ];
  await getField(page, "Turns").fill(JSON.stringify(turns));
  await saveScreenshot(page, "editor-agent");
  await getButton(page, "Save").click();
  await expect(page.getByText("Saved, v1")).toBeVisible();

  await getButton(page, "Run").click();
  await getField(page, "message").fill("Close the printer ticket if it is fixed.");
  await getButton(page, "Start run").click();
  const approval = page.getByRole("article", { name: "Approval of close" });
  await expect(approval).toContainText('"note": "New roller."');
  await expect(agent).toContainText("waiting");
  await saveScreenshot(page, "editor-approval");
  await getButton(approval, "Approve").click();
  await expect(page.getByRole("region", { name: "Output" })).toContainText("I closed ticket 101.");

  await page.getByRole("link", { name: "Open the run" }).click();
  await expect(page.getByRole("link", { name: "triage, version 1" })).toBeVisible();
  await page.locator("summary", { hasText: "close" }).click();
  await expect(page.getByText("Ticket 101 is closed.")).toBeVisible();
  await getButton(page, "3 tools").click();
  await expect(page.getByRole("dialog")).toContainText("tickets__close");
  await saveScreenshot(page, "run-frozen");
});
