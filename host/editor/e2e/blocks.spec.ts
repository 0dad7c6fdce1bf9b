import { execFileSync } from "node:child_process";
import { getButton, expect, getField, saveScreenshot, buildScriptedWorkflow, test } from "./fixtures/test.ts";
import { repositoryRoot, startProduct } from "./fixtures/product.ts";

const testWithClockPlugin = test.extend({
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads what a fixture needs from this pattern
  product: async ({}, provideFixture, { outputDir }) => {
    execFileSync("go", ["build", "-ldflags=-s -w", "-o", `${outputDir}/`, "./examples/mcpblock-clock"], {
      cwd: repositoryRoot,
    });
    const product = await startProduct("--plugin-dir", outputDir);
    await provideFixture(product);
    await product.stop();
  },
});

testWithClockPlugin(
  "a second plugin's block renders its own form, and its tool is called",
  async ({ page, admin, helpdesk }) => {
    await admin("POST", "/workflows", {
      source: buildScriptedWorkflow("time", helpdesk.url, "[{calls: [{tool: clock__now}]}, {say: Done.}]"),
    });
    await page.goto("/workflows/time");
    await getButton(page, "Clock").click();
    await getField(page, "Time zone").fill("Nowhere");
    await expect(getField(page, "Time zone")).toHaveAccessibleDescription(/"Nowhere" is not a time zone/);
    await saveScreenshot(page, "editor-plugin");
    await getButton(page, "Run").click();
    await expect(getButton(page, "Start run")).toBeDisabled();
    await getButton(page, "Show them").click();
    await saveScreenshot(page, "editor-problems");
    await getButton(page, "clock").click();
    await getField(page, "Time zone").fill("Asia/Tokyo");
    await getButton(page, "Run").click();
    await getButton(page, "Start run").click();
    await page.locator("summary", { hasText: "now" }).click();
    await expect(page.locator(".call")).toContainText("+09:00");
  },
);

test("an n8n node is imported as a block, and its connection is created inline", async ({ page, admin }) => {
  const parameters = { endpointUrl: "https://mcp.example.com/mcp", include: "selected", includeTools: ["search"] };
  await admin("POST", "/workflows", {
    source: buildScriptedWorkflow("moved", parameters.endpointUrl, "[{say: Done.}]"),
  });
  await page.goto("/workflows/moved");
  await getButton(page, "Paste from n8n").click();
  await page
    .getByRole("dialog")
    .getByRole("textbox")
    .fill(
      JSON.stringify({
        nodes: [{ name: "Wiki", type: "@n8n/n8n-nodes-langchain.mcpClientTool", typeVersion: 1.2, parameters }],
      }),
    );
  await getButton(page, "Add the blocks").click();
  await page.getByRole("heading", { name: "Added 1 block" }).waitFor();
  await getButton(page, "Close").click();

  await page.getByRole("group", { name: "MCP Tool Wiki" }).click();
  await getButton(page, "Add a connection").click();
  await getField(page.getByRole("dialog"), "Name").fill("wiki");
  await getField(page, "Sent only to").fill(parameters.endpointUrl);
  await getField(page, "Token").fill("a-token-nobody-may-see");
  await page.keyboard.press("Enter");
  await expect(getField(page, "Authentication")).toHaveValue("wiki");
  await getButton(page, "Save").click();
  await page.getByText("Saved, v2").waitFor();
  const { nodes } = JSON.parse(await admin("GET", "/workflows/moved")).workflow;
  expect(nodes[0].tools).toEqual(["desk", nodes[2].id]);
  expect(nodes[2].params).toMatchObject({ include: "selected", tools: ["search"], connection: "wiki" });
});

test("a validation error is displayed next to its field, with the editor's remedy", async ({
  page,
  admin,
  expectedStatuses,
}) => {
  expectedStatuses.push(422);
  await admin("POST", "/workflows", {
    source: buildScriptedWorkflow("desk", "https://mcp.example.com/mcp", "[{say: Done.}]"),
  });
  await page.goto("/workflows/desk");
  await page.getByRole("group", { name: "MCP Tool desk" }).click();
  await getField(page, "Server URL").fill("https://me:secret@mcp.example.com/mcp");
  await expect(getField(page, "Server URL")).toHaveAccessibleDescription(
    /store the secret under Settings › Connections, and choose/,
  );
  await getButton(page, "Undo").click();

  await page.getByRole("link", { name: "Assistant" }).click();
  await getField(page, "Message").fill("Hello");
  await page.keyboard.press("Enter");
  await expect(getField(page, "Provider")).toHaveAccessibleDescription(/Provider: is required/);

  await page.goto("/servers/-/add");
  await getButton(page, "Add server").click();
  await expect(getField(page, "Name")).toBeFocused();
});

test("a tool without readOnlyHint counts as a read only when selected individually", async ({
  page,
  admin,
  remote,
}) => {
  remote.tools = [{ name: "look", annotations: { readOnlyHint: true } }, { name: "wipe" }];
  await admin("POST", "/workflows", {
    source: buildScriptedWorkflow("desk", `${remote.origin}/mcp`, "[{say: Done.}]"),
  });
  await page.goto("/workflows/desk");
  await page.getByRole("group", { name: "MCP Tool desk" }).click();
  await getField(page, "Effect of the tools").selectOption("read");
  await getButton(page, "Test connection").click();
  const wipeRow = page.locator("label", { hasText: "wipe" });
  await expect(wipeRow).toContainText("withheld");
  await getButton(page, "Choose tools").click();
  await getButton(page, "All").click();
  await expect(page.getByRole("checkbox", { name: "look" })).toBeChecked();
  await expect(wipeRow.getByRole("checkbox")).not.toBeChecked();
  await wipeRow.getByRole("checkbox").check();
  await expect(wipeRow).toContainText("runs");
});
