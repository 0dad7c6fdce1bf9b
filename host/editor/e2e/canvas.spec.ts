import type { Page } from "@playwright/test";
import { getButton, expect, getField, password, saveScreenshot, buildScriptedWorkflow, test } from "./fixtures/test.ts";

const source = `# Kept by the night shift.
name: sums
nodes:
  - id: first # the only one
    type: set
    params:
      values: {ticket: 4611686018427387905, ratio: 1.50, "7": seven, echo: "{{ input.id }}"}
`;

const getNode = (page: Page, name: string) => page.getByRole("group", { name, exact: true });

async function readYaml(page: Page): Promise<string> {
  await getButton(page, "YAML").click();
  const text = await getField(page, "Workflow file").inputValue();
  await page.keyboard.press("Escape");
  return text;
}

test("YAML comments and number precision survive a round trip through the canvas", async ({ page, admin }) => {
  await page.goto("/workflows/sums?new");
  await getButton(page, "YAML").click();
  await getField(page, "Workflow file").fill('{"mcpServers": {}}');
  await getButton(page, "Apply").click();
  await expect(page.getByRole("alert")).toContainText("not a workflow");
  await expect(getButton(page, "Apply what could be read")).toBeHidden();
  await getField(page, "Workflow file").fill(source.replace("type: set", "type: set\n    tols: []"));
  await getButton(page, "Apply").click();
  await expect(page.getByRole("alert")).toContainText(/Line 6.*tols/);
  await saveScreenshot(page, "editor-yaml");
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "sums.yaml", mimeType: "text/yaml", buffer: Buffer.from(`\ufeff${source}`, "utf16le") });
  await expect(getField(page, "Workflow file")).toHaveValue(source);
  await getButton(page, "Apply").click();
  await expect(getNode(page, "Set first")).toBeVisible();
  expect(await readYaml(page)).toBe(source);

  await getNode(page, "Set first").click();
  for (const name of ["renamed", "first"]) {
    await getField(page, "Name").fill(name);
    await page.keyboard.press("Enter");
  }
  const values = await getField(page, "Values").inputValue();
  await getField(page, "Values").fill(`${values},`);
  await getButton(page, "Save").click();
  await expect(page.getByText("Not saved")).toBeVisible();
  await getNode(page, "Set first").click();
  await expect(getField(page, "Values")).toHaveValue(`${values},`);
  await getField(page, "Values").fill(values.replace("905", "907"));
  await page.keyboard.press("ControlOrMeta+s");
  await expect(page.getByText("Saved, v1")).toBeVisible();
  expect(JSON.parse(await admin("GET", "/workflows/sums")).source).toBe(source.replace("905", "907"));

  await getButton(page, "Run").click();
  await getButton(page, "Edit as JSON").click();
  await getField(page, "Input").fill('{"id": 9007199254740993}');
  await getButton(page, "Start run").click();
  await expect(page.getByRole("region", { name: "Output" })).toContainText(/4611686018427387907[^]*9007199254740993/);
});

test("a concurrent save opens the conflict dialog", async ({ page, admin, expectedStatuses }) => {
  expectedStatuses.push(409);
  await admin("POST", "/workflows", { source });
  await page.goto("/workflows/sums");
  await getNode(page, "Set first").click();
  await getField(page, "Values").fill('"mine"');
  await admin("POST", "/workflows", { source: source.replace("1.50", "theirs") });

  await getButton(page, "Save").click();
  const conflict = page.getByRole("dialog", { name: "Someone else saved this workflow" });
  await expect(conflict.getByRole("deletion")).toContainText("theirs");
  await expect(conflict.getByRole("insertion")).toContainText("mine");
  await saveScreenshot(page, "editor-conflict");
  await getButton(conflict, "Load theirs").click();
  await expect(getField(page, "Values")).toHaveValue(/theirs/);
  await getButton(page, "Undo").click();
  await expect(getField(page, "Values")).toHaveValue('"mine"');

  await page.getByRole("link", { name: "Runs" }).click();
  await getButton(page, "Stay").click();
  await admin("POST", "/workflows", { source: source.replace("1.50", "again") });
  await getButton(page, "Save").click();
  await getButton(conflict, "Save mine over theirs").click();
  await expect(page.getByText("Saved, v4")).toBeVisible();
  expect(await admin("GET", "/workflows/sums")).toContain("mine");
});

test("saving YAML with an existing workflow's name does not overwrite that workflow", async ({
  page,
  admin,
  expectedStatuses,
}) => {
  expectedStatuses.push(409);
  await admin("POST", "/workflows", { source });
  await page.goto("/workflows/other?new");
  await getButton(page, "YAML").click();
  await getField(page, "Workflow file").fill(source.replace("1.50", "2"));
  await getButton(page, "Apply").click();
  await getNode(page, "Set first").waitFor();
  await getButton(page, "Save").click();
  await getButton(page.getByRole("dialog", { name: 'Another workflow is named "sums"' }), "Save").click();
  await expect(page.getByRole("heading", { name: "sums copy" })).toBeVisible();
  expect(JSON.parse(await admin("GET", "/workflows/sums")).source).toBe(source);
});

test("nodes are added, linked and deleted by keyboard, and linked by pointer", async ({ page, admin }) => {
  await admin("POST", "/workflows", { source });
  await page.goto("/workflows/sums");
  await getButton(page, "If").press("Enter");
  await getButton(page, "MCP Call").press("Enter");
  await expect(page.getByLabel("Link from if.true to mcp_call")).toBeAttached();
  await page.getByRole("tab", { name: "Params" }).press("ArrowRight");
  await page.getByRole("checkbox", { name: "if.true" }).press("Space");
  await page.getByRole("checkbox", { name: "if.false" }).press("Space");
  await getButton(page, "MCP Tool").press("Enter");
  expect(await readYaml(page)).toMatch(/needs: \[if\.false\][^]*tools: \[mcp_tool\]/);
  await saveScreenshot(page, "editor-graph");

  await getNode(page, "If if").press("Enter");
  await getNode(page, "If if").press("Delete");
  await expect(getNode(page, "If if")).toBeHidden();
  expect(await readYaml(page)).not.toContain("needs");

  const getHandle = (name: string, kind: string) => getNode(page, name).locator(`.react-flow__handle-${kind}`);
  await getHandle("MCP Tool mcp_tool", "top").dragTo(getHandle("Set first", "left"));
  await getHandle("Set first", "right").dragTo(getHandle("MCP Call mcp_call", "left"));
  await getHandle("MCP Call mcp_call", "right").dragTo(getHandle("Set first", "left"));
  expect((await readYaml(page)).match(/(needs|tools): .*/g)?.toSorted()).toEqual([
    "needs: [first]",
    "tools: [mcp_tool]",
  ]);

  await page.keyboard.press("ControlOrMeta+z");
  await page.keyboard.press("ControlOrMeta+z");
  await expect(page.getByLabel("Link from if.false to mcp_call")).toBeAttached();
});

test("pasted params populate the form, and a hidden field's value is restored", async ({ page, admin, helpdesk }) => {
  await admin("POST", "/workflows", { source: buildScriptedWorkflow("desk", helpdesk.url, "[{say: Hello.}]") });
  await page.goto("/workflows/desk");
  await getNode(page, "MCP Tool desk").click();
  await page.getByRole("tab", { name: "JSON" }).click();
  await getField(page, "Params as JSON").fill(
    `{"url": "${helpdesk.url}", "include": "except", "tools": "delete", "timout": 5}`,
  );
  await page.getByRole("tab", { name: "Params" }).click();
  await expect(getField(page, "timout")).toHaveAccessibleDescription(/unknown key/i);
  await getButton(page, "Remove").click();
  await expect(getField(page, "Tools")).toHaveValue("delete");
  const include = getField(page, "Tools offered to the agent");
  await include.selectOption("selected");
  await expect(getField(page, "Tools")).toHaveValue("");
  await include.selectOption("all");
  expect(await readYaml(page)).not.toMatch(/delete|timout/);
  await include.selectOption("except");
  await expect(getField(page, "Tools")).toHaveValue("delete");
});

test("a tools list without include is preserved across other edits", async ({ page, admin, helpdesk }) => {
  await admin("POST", "/workflows", { source: buildScriptedWorkflow("desk", helpdesk.url, "[{say: Hello.}]") });
  await page.goto("/workflows/desk");
  await getNode(page, "MCP Tool desk").click();
  await page.getByRole("tab", { name: "JSON" }).click();
  await getField(page, "Params as JSON").fill('{"tools": ["search"]}');
  await page.getByRole("tab", { name: "Params" }).click();
  await getField(page, "Server URL").fill(helpdesk.url);
  await expect(getField(page, "Server URL")).toHaveAttribute("aria-invalid", "false");
  await expect(getField(page, "Tools")).toHaveAttribute("aria-invalid", "true");
  await getField(page, "Tools offered to the agent").selectOption("selected");
  await expect(getField(page, "Tools")).toHaveValue("search");
});

test("an enabled webhook shows its secret once, and the secret starts a run", async ({ page, admin, request }) => {
  await admin("POST", "/workflows", { source });
  await page.goto("/workflows/sums");
  await getButton(page, "Webhook").click();
  await getButton(page, "Save").click();
  await getButton(page, "Workflow").click();
  await getButton(page, "Enable v2 in production").click();
  const webhookUrl = await getField(page, "URL of webhook").inputValue();
  const secret = await getField(page, "Secret of webhook").inputValue();
  await getButton(page, "Close").click();
  await expect(page.getByText("Version 2 is enabled in production")).toBeVisible();
  await saveScreenshot(page, "editor-overview");
  const response = await request.post(`${webhookUrl}?wait=true`, {
    data: { id: 7 },
    headers: { Authorization: `Bearer ${secret}` },
  });
  expect(await response.json()).toMatchObject({ status: "succeeded", output: { echo: 7 } });
});

test("a chat continues the conversation across messages", async ({ page, admin, helpdesk }) => {
  const turns =
    "[{calls: [{tool: desk__search, arguments: {query: VPN}}]}, {say: One ticket is about the VPN.}, {say: You are welcome.}]";
  await admin("POST", "/workflows", { source: buildScriptedWorkflow("desk", helpdesk.url, turns) });
  await page.goto("/workflows/desk");
  await getButton(page, "Chat").click();
  for (const [message, reply] of [
    ["Any VPN trouble?", "One ticket is about the VPN."],
    ["Thanks", "You are welcome."],
  ] as const) {
    await getField(page, "Message").fill(message);
    await page.keyboard.press("Enter");
    await expect(page.getByRole("log")).toContainText(reply);
    await expect(getButton(page, "Cancel run")).toBeHidden();
  }
  await saveScreenshot(page, "editor-chat");
});

test("unsaved edits survive session expiry", async ({ page, admin, context, expectedStatuses }) => {
  expectedStatuses.push(401);
  await admin("POST", "/workflows", { source });
  await page.goto("/workflows/sums");
  await getNode(page, "Set first").click();
  await context.clearCookies();
  await getField(page, "Values").fill("42");
  await getField(page, "Password").fill(password);
  await getButton(page, "Log in").click();
  await getButton(page, "Save").click();
  await expect(page.getByText("Saved, v2")).toBeVisible();
});

test("a node drag is one undo step, and a selected edge can be deleted", async ({ page, admin, helpdesk }) => {
  await admin("POST", "/workflows", { source: buildScriptedWorkflow("desk", helpdesk.url, "[{say: Hello.}]") });
  await page.goto("/workflows/desk");
  await getNode(page, "MCP Tool desk").dragTo(page.locator(".react-flow__pane"), {
    targetPosition: { x: 200, y: 700 },
    steps: 3,
  });
  expect(await readYaml(page)).toContain("position");
  await getButton(page, "Undo").click();
  await expect(page.getByText("Saved, v1")).toBeVisible();

  const {
    x = 0,
    y = 0,
    width = 0,
    height = 0,
  } = (await page.getByLabel("Link from desk to assistant").boundingBox()) ?? {};
  await page.mouse.click(x + width / 2, y + height / 2);
  await page.keyboard.press("Delete");
  await expect(page.getByText("1 warning")).toBeVisible();
  expect(await readYaml(page)).not.toContain("tools:");
});

test("a panel receives and restores keyboard focus", async ({ page, admin }) => {
  await admin("POST", "/workflows", { source });
  await page.goto("/workflows/sums");
  await getButton(page, "Run").press("Enter");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  await expect(getField(page, "id")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(getButton(page, "Run")).toBeFocused();

  await getNode(page, "Set first").press("Enter");
  await getField(page, "Name").fill("second");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("tabpanel")).toBeHidden();
  await expect(getNode(page, "Set second")).toBeFocused();
});
