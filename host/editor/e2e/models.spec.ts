import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { getButton, expect, saveScreenshot, buildScriptedWorkflow, test } from "./fixtures/test.ts";

/** Starts a mock Chat Completions server whose responses the test writes. */
async function startModel() {
  const responses: ServerResponse[] = [];
  const server = createServer((_, response) => responses.push(response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    params: `{provider: openai, name: mock-model, baseUrl: "http://127.0.0.1:${(server.address() as AddressInfo).port}/v1"}`,
    async takeResponse() {
      await expect.poll(() => responses.length).toBeGreaterThan(0);
      return responses.shift() as ServerResponse;
    },
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}

const formatChunk = (delta: object, finishReason?: string, usage?: object) =>
  `data: ${JSON.stringify({ choices: [{ delta, finish_reason: finishReason }], usage })}\n\n`;

test("a turn shows its retry, its streamed text and its repaired call", async ({ page, admin, helpdesk }) => {
  using model = await startModel();
  const source = buildScriptedWorkflow("desk", helpdesk.url, "[]").replace(
    "{provider: script, turns: []}",
    model.params,
  );
  await admin("POST", "/workflows", { source });
  await page.goto(`/runs/${JSON.parse(await admin("POST", "/workflows/desk/runs", {})).id}`);
  const timeline = page.getByRole("list", { name: "Timeline" });

  (await model.takeResponse()).writeHead(429, { "Retry-After": "1" }).end('{"error":{"message":"Slow down."}}');
  await expect(timeline).toContainText(/attempt 2.*HTTP 429 Too Many Requests: Slow down/s);
  await expect(page.getByText("retrying", { exact: true })).toBeVisible();
  await saveScreenshot(page, "model-retry");

  const interrupted = await model.takeResponse();
  interrupted.write(formatChunk({ content: "A first attempt" }));
  await expect(timeline).toContainText("A first attempt");
  interrupted.destroy();
  await expect(timeline).toContainText("the response was interrupted");
  await expect(timeline).not.toContainText("A first attempt");

  const stream = await model.takeResponse();
  stream.write(formatChunk({ content: "Très <b>bien</b>, " }));
  await expect(timeline).toContainText("Très <b>bien</b>,");
  await page.reload();
  await expect(timeline).toContainText("Très <b>bien</b>,");
  stream.write(formatChunk({ content: "closing it." }));
  await expect(timeline).toContainText("Très <b>bien</b>, closing it.");
  await saveScreenshot(page, "model-stream");
  const call = { id: "c", function: { name: "desk__close", arguments: '{"id":"101","note":"Fixed."}' } };
  const usage = { prompt_tokens: 2000, completion_tokens: 9, prompt_tokens_details: { cached_tokens: 1500 } };
  stream.end(formatChunk({ tool_calls: [call] }, "tool_calls", usage));

  await expect(page.getByRole("article")).toContainText(/\/id: decoded from a JSON string.*"id": 101/s);
  await expect(timeline.getByText("closing it.")).toHaveCount(1);
  await expect(timeline).toContainText("2,000 tokens in (1,500 cached), 9 out");
  await saveScreenshot(page, "model-repair");
  await getButton(page, "Approve").click();
  (await model.takeResponse()).end(formatChunk({ content: "Closed." }, "stop"));
  await expect(page.getByRole("region", { name: "Output" })).toContainText("Closed.");
  await expect(page.locator(".call")).toContainText(/repaired.*succeeded/);
});
