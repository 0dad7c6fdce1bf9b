// Drives mcpblock with the official TypeScript client.
// Usage: node client.mjs MCPBLOCK TARGET, where TARGET is a URL (with the token
// in MCP_TOKEN) or a params file for the proxy. Every tool has a limit of 3.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [mcpblock, target] = process.argv.slice(2);
const run = (...args) => JSON.parse(execFileSync(mcpblock, [...args, "--json"]));

async function connect() {
  const client = new Client({ name: "interop", version: "1" });
  await client.connect(
    target.startsWith("http")
      ? new StreamableHTTPClientTransport(new URL(target), {
          requestInit: { headers: { Authorization: `Bearer ${process.env.MCP_TOKEN}` } },
        })
      : new StdioClientTransport({ command: mcpblock, args: ["proxy", target], env: process.env }),
  );
  // The client checks a result against outputSchema only if it has listed the tool.
  const { tools } = await client.listTools();
  assert.deepEqual(
    tools.map((tool) => [tool.name, tool.annotations.readOnlyHint]),
    [["count", true], ["dump", true], ["send", false]],
  );
  return client;
}

async function leave(client) {
  await client.transport.terminateSession?.();
  await client.close();
}

// ask starts a call and returns once a progress notice has named its approval.
async function ask(client, args, signal) {
  const { promise, resolve } = Promise.withResolvers();
  const result = client.callTool({ name: "send", arguments: args }, undefined, { signal, onprogress: resolve });
  result.catch(() => {});
  return { result, approval: (await promise).message.match(/approval (\w+)/)[1] };
}

function fails(result, code) {
  assert.equal(result.isError, true);
  assert.match(result.content[0].text, new RegExp(`^${code}: `));
}

let client = await connect();
const count = { name: "count", arguments: { sku: "A1" } };
fails(await client.callTool({ name: "count", arguments: {} }), "invalid_arguments");
fails(await client.callTool({ name: "purge" }), "tool_not_found");
for (let i = 0; i < 3; i++) {
  assert.deepEqual((await client.callTool(count)).structuredContent, { parts: 7 });
}
const dump = await client.callTool({ name: "dump" });
fails(dump, "result_too_large");
assert.ok(Buffer.byteLength(dump.content.map((part) => part.text).join("\n")) <= 4096);

const denied = await ask(client, { to: "everyone" });
run("approval", "deny", denied.approval);
fails(await denied.result, "approval_denied");

// The client gives up, and a person approves while it is away.
const impatience = new AbortController();
const first = await ask(client, { to: "desk", text: "hello" }, impatience.signal);
impatience.abort();
await assert.rejects(first.result);
const again = await ask(client, { text: "hello", to: "desk" });
assert.equal(again.approval, first.approval);
await leave(client);
assert.deepEqual(run("approval", "list").map((a) => a.id), [first.approval]);
run("approval", "approve", first.approval);

client = await connect();
fails(await client.callTool(count), "limit_reached");
assert.equal(run("history", "--status", "pending").items.length, 1);
const sent = await client.callTool({ name: "send", arguments: { text: "hello", to: "desk" } });
assert.deepEqual(sent.content, [{ type: "text", text: 'send got {"to":"desk","text":"hello"}' }]);
await leave(client);
