import {
  getButton,
  expect,
  getField,
  logIn,
  password,
  saveScreenshot,
  buildScriptedWorkflow,
  test,
} from "./fixtures/test.ts";

test("the viewer role has read-only access", async ({ page, admin, helpdesk, expectedStatuses }) => {
  expectedStatuses.push(401, 403);
  await admin("POST", "/servers", { name: "Helpdesk", url: helpdesk.url });
  await admin("POST", "/workflows", { source: buildScriptedWorkflow("desk", helpdesk.url, "[{say: Hello.}]") });
  await page.goto("/settings/users");
  await getButton(page, "Add user").click();
  await getField(page, "Name").fill("viewer");
  await getField(page, "Password").fill(password);
  await getButton(page, "Save").click();
  await expect(page.getByRole("row", { name: "viewer" })).toBeVisible();
  await saveScreenshot(page, "settings-users");
  await page.getByRole("link", { name: "Account" }).click();
  await getButton(page, "Log out").click();

  await logIn(page, "nobody");
  await expect(page.getByRole("alert")).toBeVisible();
  await saveScreenshot(page, "login");
  await logIn(page, "viewer");
  await page.getByRole("link", { name: "desk" }).click();
  await page.getByRole("group", { name: "MCP Tool desk" }).click();
  await expect(getField(page, "Server URL")).toBeDisabled();
  await expect(getButton(page, /^(Save|Run|Chat|Delete|MCP Tool)$/)).toHaveCount(0);
  await saveScreenshot(page, "viewer-editor");

  await page.getByRole("link", { name: "Servers" }).click();
  await expect(page.getByRole("switch")).toBeDisabled();
  await expect(page.getByRole("link", { name: "Add server" })).toHaveCount(0);
  for (const path of ["/servers/-/add", "/settings/users", "/approvals"]) {
    await page.goto(path);
    await expect(page.getByRole("heading", { name: "Your role does not allow this" })).toBeVisible();
  }
  await expect(page.getByText('viewer lacks the permission "approve"')).toBeVisible();
  await saveScreenshot(page, "viewer-refused");
  expect((await page.request.post("/api/v1/workflows/desk/runs", { data: {} })).status()).toBe(403);
});

test("an administrator creates a connection, a role, a token and an environment", async ({
  page,
  admin,
  request,
  expectedStatuses,
}) => {
  expectedStatuses.push(422);
  await page.goto("/settings");
  await getButton(page, "Add connection").click();
  await getField(page, "Name").fill("tickets");
  await getField(page, "Sent only to").fill("https://mcp.example.com/mcp");
  await getButton(page, "Save").click();
  await expect(getField(page, "Token")).toHaveAttribute("aria-invalid", "true");
  await saveScreenshot(page, "settings-connection");
  await getField(page, "Token").fill("a-token-nobody-may-see");
  await getButton(page, "Save").click();
  await getButton(page, "Edit tickets").click();
  await page.getByRole("checkbox", { name: "production" }).check();
  await getButton(page, "Save").click();
  await expect(page.getByRole("row", { name: "tickets" })).toContainText(/https:\/\/mcp\.example\.com\s*production/);
  await saveScreenshot(page, "settings-connections");

  await page.getByRole("link", { name: "Roles" }).click();
  await getButton(page, "Add role").click();
  await getField(page, "Name").fill("operator");
  await getButton(page, "Add").click();
  await getField(page, "operator: Run workflows").check();
  await getButton(page, "Save").click();
  await expect(page.getByText("Permissions saved.")).toBeVisible();
  expect(JSON.parse(await admin("GET", "/roles"))).toContainEqual({ name: "operator", permissions: ["workflows.run"] });
  await saveScreenshot(page, "settings-roles");

  await page.getByRole("link", { name: "Tokens" }).click();
  await getButton(page, "Create token").click();
  await getField(page, "Label").fill("nightly");
  await saveScreenshot(page, "settings-token");
  await getButton(page, "Create").click();
  const headers = { Authorization: `Bearer ${await getField(page, "Token").inputValue()}` };
  expect((await request.get("/api/v1/me", { headers })).status()).toBe(200);
  await getButton(page, "Close").click();
  await saveScreenshot(page, "settings-tokens");
  await getButton(page, "Revoke nightly").click();
  await getButton(page, "Revoke").click();
  await expect(page.getByText("No tokens yet")).toBeVisible();
  expect((await request.get("/api/v1/me", { headers })).status()).toBe(401);

  await page.getByRole("link", { name: "Environments" }).click();
  await getButton(page, "Add environment").click();
  await getField(page, "Name").fill("staging");
  await getField(page, "Someone else must approve").check();
  await getButton(page, "Save").click();
  await expect(page.getByRole("row", { name: "staging" })).toContainText(/protected.*Forbidden/);
  await saveScreenshot(page, "settings-environments");

  await page.getByRole("link", { name: "General" }).click();
  await getField(page, "Keep runs and history (days)").fill("30");
  await getButton(page, "Save").click();
  await getField(page, "Origin").fill("http://127.0.0.1:11434");
  await getButton(page, "Allow").click();
  await getButton(page, "Remove http://127.0.0.1:11434").waitFor();
  await saveScreenshot(page, "settings-general");
  await getButton(page, "Remove http://127.0.0.1:11434").click();
  await getButton(page, "Remove").click();
  await expect(page.getByText("allowed by admin")).toBeHidden();
  expect(JSON.parse(await admin("GET", "/settings")).retentionDays).toBe(30);
});

test("saving does not restore a permission that another administrator revoked", async ({ page, admin }) => {
  await admin("POST", "/users", { name: "kim", role: "builder", password });
  await page.goto("/settings/users");
  await getButton(page, "Edit kim").click();
  await admin("PATCH", "/users/kim", { role: "viewer" });
  await getField(page, "Password").fill(`${password} anew`);
  await getButton(page, "Save").click();
  await expect(page.getByRole("row", { name: "kim" })).toContainText("viewer");

  await page.getByRole("link", { name: "Roles" }).click();
  await getField(page, "viewer: Run workflows").check();
  await getButton(page, "Save").click();
  await page.getByText("Permissions saved.").waitFor();
  await admin("PUT", "/roles/viewer", { permissions: [] });
  await getField(page, "approver: Run workflows").check();
  await getButton(page, "Save").click();
  await expect(getField(page, "viewer: Run workflows")).not.toBeChecked();
});
