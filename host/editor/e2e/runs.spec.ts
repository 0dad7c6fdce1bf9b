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

const closeTicketTurns = "[{calls: [{tool: desk__close, arguments: {id: 101, note: Fixed.}}]}, {say: Closed.}]";

test("a timeline shows a stale-data warning during a server restart, and reconnects", async ({
  page,
  admin,
  product,
  helpdesk,
  expectedStatuses,
}) => {
  expectedStatuses.push(0, 503);
  await admin("POST", "/workflows", { source: buildScriptedWorkflow("desk", helpdesk.url, closeTicketTurns) });
  const run = JSON.parse(await admin("POST", "/workflows/desk/runs?wait=true", {}));
  await page.goto(`/runs/${run.id}`);
  await expect(getButton(page, "Approve")).toBeEnabled();
  await product.restart(() => expect(page.getByText("This may be out of date")).toBeVisible());
  await expect(page.getByText("This may be out of date")).toBeHidden();
  await getButton(page, "Approve").click();
  await expect(page.getByRole("region", { name: "Output" })).toContainText("Closed.");
});

test("a retrying write is shown, and its cancelled run can be acknowledged", async ({ page, admin, remote }) => {
  remote.tools = [{ name: "close" }];
  remote.retryAfter = "600";
  await admin("POST", "/workflows", {
    source: buildScriptedWorkflow("desk", `${remote.origin}/mcp`, closeTicketTurns),
  });
  const run = JSON.parse(await admin("POST", "/workflows/desk/runs", { env: "development" }));
  await page.goto(`/runs/${run.id}`);
  await expect(page.getByText("The call of close did not run")).toBeVisible();
  await getButton(page, "Cancel run").click();
  await getButton(page, "Acknowledge").click();
  await getField(page, "Note").fill("Closed by mail.");
  await getButton(page, "Confirm").click();
  await expect(page.getByText(/Acknowledged by .*Closed by mail/)).toBeVisible();
  await expect(getButton(page, "Acknowledge")).toBeHidden();
});

test("an in-flight write shows its outcome after the run is cancelled", async ({ page, admin, remote }) => {
  const responseGate = Promise.withResolvers<void>();
  remote.tools = [{ name: "close" }];
  remote.responseBarrier = responseGate.promise;
  await admin("POST", "/workflows", {
    source: buildScriptedWorkflow("desk", `${remote.origin}/mcp`, closeTicketTurns),
  });
  const run = JSON.parse(await admin("POST", "/workflows/desk/runs", { env: "development" }));
  await expect.poll(() => remote.calls).toHaveLength(1);
  await page.goto(`/runs/${run.id}`);
  await getButton(page, "Cancel run").click();
  await expect(page.getByText("The run was cancelled.")).toBeVisible();
  responseGate.resolve();
  await expect(page.locator(".call")).toContainText(/succeeded|outcome unknown/);
});

test("a run interrupted in the CLI is shown as stalled, and can be resumed", async ({
  page,
  admin,
  product,
  remote,
}) => {
  const { promise, resolve } = Promise.withResolvers<void>();
  remote.tools = [{ name: "find", annotations: { readOnlyHint: true } }];
  remote.responseBarrier = promise;
  const turns = "[{calls: [{tool: desk__find}]}, {say: Found.}]";
  await admin("POST", "/workflows", { source: buildScriptedWorkflow("desk", `${remote.origin}/mcp`, turns) });
  const command = product.command("run", "--stored", "desk");
  await expect.poll(() => remote.calls.length).toBe(1);
  await command.stop();
  resolve();

  await page.goto(`/runs/${JSON.parse(await admin("GET", "/runs")).items[0].id}`);
  await expect(page.getByText("The run was interrupted")).toBeVisible();
  await expect(page.getByText("stalled", { exact: true })).toBeVisible();
  await expect(page.getByText("Working…")).toBeHidden();
  await getButton(page, "Resume").click();
  await expect(page.getByRole("region", { name: "Output" })).toContainText("Found.");
});

test("a restored run shows its cause, and its write asks again", async ({ page, admin, product, helpdesk }) => {
  await admin("POST", "/workflows", { source: buildScriptedWorkflow("desk", helpdesk.url, closeTicketTurns) });
  const run = JSON.parse(await admin("POST", "/workflows/desk/runs?wait=true", {}));
  await page.goto(`/runs/${run.id}`);
  product.command("mark-restored");
  await expect(page.getByText("The run is from a restored backup")).toBeVisible();
  await expect(page.getByText(/may already have been sent after the backup/)).toBeVisible();
  await getButton(page, "Approve").click();
  await getButton(page, "Resume").click();
  await expect(page.getByRole("region", { name: "Output" })).toContainText("Closed.");
});

test("Run executes the open document even if a newer version is stored", async ({ page, admin, helpdesk }) => {
  await admin("POST", "/workflows", { source: buildScriptedWorkflow("desk", helpdesk.url, "[{say: Mine.}]") });
  await page.goto("/workflows/desk");
  await getButton(page, "Run").click();
  await admin("POST", "/workflows", { source: buildScriptedWorkflow("desk", helpdesk.url, "[{say: Theirs.}]") });
  await getButton(page, "Start run").click();
  await expect(page.getByRole("region", { name: "Output" })).toContainText("Mine.");
});

test("a run-only role sees its own runs and no Approvals link", async ({ page, admin, context, helpdesk }) => {
  await admin("POST", "/servers", { name: "desk", url: helpdesk.url });
  const source = buildScriptedWorkflow("desk", "", closeTicketTurns).replace('url: ""', "server: desk");
  await admin("POST", "/workflows", { source });
  await admin("POST", "/workflows/desk/runs?wait=true", {});
  await admin("PUT", "/roles/runner", { permissions: ["workflows.run", "tools.execute"] });
  await admin("POST", "/users", { name: "runner", role: "runner", password });
  await context.clearCookies();

  await page.goto("/workflows/desk");
  await logIn(page, "runner");
  await getButton(page, "Run").click();
  await getField(page, "message").fill("Close it.");
  await getButton(page, "Start run").click();
  await expect(page.getByRole("article")).toContainText("This waits for someone whose role may approve.");
  await saveScreenshot(page, "runner-editor");
  await getButton(page, "Cancel run").click();
  await page.getByRole("link", { name: "Runs" }).click();
  await expect(page.getByText("Those that you started")).toBeVisible();
  await expect(page.getByRole("row", { name: "desk" })).toHaveText([/cancelled.*runner/]);
  await expect(page.getByRole("link", { name: "Approvals" })).toHaveCount(0);
});

test("the runs page shows the queue until it is empty", async ({ page, admin, remote }) => {
  const responseGate = Promise.withResolvers<void>();
  remote.tools = [{ name: "close" }];
  remote.responseBarrier = responseGate.promise;
  await admin("POST", "/workflows", {
    source: buildScriptedWorkflow("desk", `${remote.origin}/mcp`, closeTicketTurns),
  });
  // Three inputs of this size use up a workflow's share of the host.
  const largeRequest = { env: "development", input: "x".repeat(8_000_000) };
  await Promise.all([1, 2, 3].map(() => admin("POST", "/workflows/desk/runs", largeRequest)));
  await admin("POST", "/workflows/desk/runs", { env: "development" });
  await page.goto("/runs");
  await expect(page.getByText("1 run queued for capacity: desk (1)")).toBeVisible();
  await saveScreenshot(page, "queue");
  responseGate.resolve();
  await expect(page.getByText("queued for capacity")).toBeHidden();
  await expect.poll(() => remote.calls).toHaveLength(4);
});
