import type { Locator } from "@playwright/test";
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

const hostileHtml =
  '<img src="http://example.invalid/x" onerror="document.title=1"><script>document.title=1</script> [link](javascript:1)';
const pngBase64 = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("untrusted HTML is escaped, and large integers keep their precision", async ({ page, admin, remote }) => {
  remote.tools = [{ name: "pay", description: hostileHtml }];
  remote.buildContent = (request) => [
    { type: "text", text: `${hostileHtml} ${request}` },
    { type: "image", mimeType: "image/png", data: pngBase64 },
    { type: "image", mimeType: "image/svg+xml", data: btoa("<svg xmlns='http://www.w3.org/2000/svg'/>") },
    { type: "resource_link", name: "more", uri: "javascript:document.title=1" },
  ];
  const hostileJson = JSON.stringify(hostileHtml);
  const args = `{ticket: 4611686018427387905, to: "acct\\u202e123\\u200b", __proto__: ${hostileJson}}`;
  await admin("POST", "/workflows", {
    source: buildScriptedWorkflow(
      "pay",
      `${remote.origin}/mcp`,
      `[{say: ${hostileJson}, calls: [{tool: desk__pay, arguments: ${args}}]}, {say: ${hostileJson}}]`,
    ),
  });
  const run = JSON.parse(await admin("POST", "/workflows/pay/runs?wait=true", {}));

  await page.goto(`/approvals/${run.approvals[0].id}`);
  const approval = page.getByRole("article");
  await expect(approval).toContainText('"ticket": 4611686018427387905');
  await expect(approval).toContainText('"to": "acct\\u202e123\\u200b"');
  await expect(approval).toContainText(`"__proto__": ${hostileJson}`);
  await saveScreenshot(page, "approval-hostile");
  await getButton(page, "Approve").dblclick();
  await expect(approval).toContainText("Approved by admin");

  await page.goto(`/runs/${run.id}`);
  await expect(page.getByRole("region", { name: "Output" })).toContainText(hostileHtml);
  await page.locator("summary", { hasText: "pay" }).click();
  await expect(page.locator(".call")).toContainText(/Arguments.*4611686018427387905.*Result.*4611686018427387905/s);
  await expect(page.locator("main img")).toHaveAttribute("src", `data:image/png;base64,${pngBase64}`);
  await getButton(page, "1 tool").click();
  await expect(page.getByRole("dialog")).toContainText(hostileHtml);
  await expect(page.locator(':is(main, dialog) :is(script, a:not([href^="/"]))')).toHaveCount(0);
  expect(remote.calls).toEqual([expect.stringContaining("4611686018427387905")]);
});

test("Approve is disabled while arguments are truncated and after a layout shift", async ({ page, admin, remote }) => {
  remote.tools = [{ name: "pay" }];
  const calls = [`{note: ${"x".repeat(20_000)}, to: stranger}`, '{b: 1, "2": 2}'].map(
    (args) => `{tool: desk__pay, arguments: ${args}}`,
  );
  await admin("POST", "/workflows", {
    source: buildScriptedWorkflow("pay", `${remote.origin}/mcp`, `[{calls: [${calls}]}, {say: Done.}]`),
  });
  const run = JSON.parse(await admin("POST", "/workflows/pay/runs?wait=true", {}));
  await page.clock.install();
  await page.goto(`/runs/${run.id}`);
  const [longCard, shortCard] = ['"note"', /"b": 1,\s*"2": 2/].map((hasText) =>
    page.getByRole("article").filter({ hasText }),
  ) as [Locator, Locator];
  await expect(getButton(shortCard, "Approve")).toBeEnabled();
  await expect(getButton(longCard, "Approve")).toBeDisabled();
  await getButton(longCard, /more characters/).click();
  await expect(longCard).toContainText("stranger");

  await page.clock.pauseAt(Date.now() + 600_000);
  await getButton(longCard, "Approve").click();
  // The query cache notifies observers through a zero-delay timer.
  await expect.poll(() => page.clock.runFor(1).then(() => longCard.count())).toBe(0);
  await expect(getButton(shortCard, "Approve")).toBeDisabled();
  await page.clock.resume();
  await getButton(shortCard, "Approve").click();
  await expect(page.getByRole("region", { name: "Output" })).toContainText("Done.");
  expect(remote.calls).toContainEqual(expect.stringContaining('{"b":1,"2":2}'));
});

test.describe("mobile viewport", () => {
  test.use({ viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true });

  test("an approver denies one call with a reason and approves the next", async ({ page, admin, context, remote }) => {
    remote.tools = [{ name: "refund" }];
    const calls = [1, 2].map(
      (order) => `{tool: desk__refund, arguments: {order: ${order}, note: ${"long".repeat(30)}}}`,
    );
    await admin("POST", "/workflows", {
      source: buildScriptedWorkflow("refunds", `${remote.origin}/mcp`, `[{calls: [${calls}]}, {say: Done.}]`),
    });
    const run = JSON.parse(await admin("POST", "/workflows/refunds/runs?wait=true", {}));
    await admin("POST", "/users", { name: "approver", role: "approver", password });
    await context.clearCookies();

    await page.goto("/");
    await logIn(page, "approver");
    const getApprovalCard = (order: number) => page.getByRole("article").filter({ hasText: `"order": ${order}` });
    await expect(getApprovalCard(1)).toContainText(/\d+ h \d+ min left/);
    expect(await page.locator("main").evaluate((main) => main.scrollWidth)).toBeLessThanOrEqual(375);
    await saveScreenshot(page, "phone-approvals");
    await getButton(getApprovalCard(1), "Deny").tap();
    await getField(page, "Reason").fill("Already refunded.");
    await saveScreenshot(page, "phone-deny");
    await getButton(page.getByRole("dialog"), "Deny").tap();
    await getButton(getApprovalCard(2), "Approve").tap();
    await expect(getApprovalCard(2)).toContainText("Approved by approver");
    await expect(getApprovalCard(1)).toContainText(/Denied by approver.*Already refunded/);

    await page.goto(`/runs/${run.id}`);
    await expect(page.getByRole("region", { name: "Output" })).toContainText("Done.");
    await saveScreenshot(page, "phone-run");
    expect(remote.calls).toEqual([expect.stringContaining('"order":2')]);
  });
});
