// Loads a plugin from Node, lists its tools and calls one. It speaks the protocol
// and nothing more: docs/embedding.md lists the checks that a real host adds.
//
//   node host.js PLUGIN PARAMS_JSON TOOL ARGUMENTS_JSON

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const path = require("node:path");
const { createInterface } = require("node:readline");
const grpc = require("@grpc/grpc-js");
const protoLoader = require("@grpc/proto-loader");

const proto = path.join(__dirname, "../../plugin/proto/mcpblock/plugin/v1/block.proto");
const { Block } = grpc.loadPackageDefinition(protoLoader.loadSync(proto, { longs: Number, defaults: true })).mcpblock.plugin.v1;

async function load(executable) {
  const child = spawn(executable, {
    env: { BLOCK_PLUGIN: "mcpblock", PLUGIN_PROTOCOL_VERSIONS: "1", PATH: process.env.PATH, HOME: process.env.HOME },
    stdio: ["pipe", "pipe", "inherit"], // the plugin exits when its input closes, so it dies with this process
  });
  await once(child, "spawn");
  const { value: handshake = "" } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  const [core, version, network, address] = handshake.split("|");
  if (core !== "1" || version !== "1" || network !== "unix") {
    throw new Error(`unexpected handshake ${JSON.stringify(handshake)}`);
  }
  const client = new Block(`unix:${address}`, grpc.credentials.createInsecure(), {
    "grpc.enable_retries": 0, // a write must never be sent twice
    "grpc.max_receive_message_length": 128 << 20,
  });
  return {
    send: (method, request) =>
      new Promise((resolve, reject) =>
        client[method](request, (failure, reply) => {
          if (failure || reply.error) reject(failure ?? new Error(`${reply.error.code}: ${reply.error.message}`));
          else resolve(reply);
        }),
      ),
    async close() {
      client.close();
      child.stdin.end();
      await once(child, "close");
    },
  };
}

async function main(executable, paramsJSON, tool, argumentsJSON) {
  const plugin = await load(executable);
  const params = Buffer.from(paramsJSON);
  const { policy, diagnostics } = await plugin.send("configure", { params });
  const problems = diagnostics.filter((d) => !d.warning).map((d) => `${d.path}: ${d.message}`);
  if (problems.length > 0) throw new Error(problems.join("; "));

  const inSession = { session: "1", timeoutMs: Math.ceil(policy.timeoutNs / 1e6) };
  const { tools } = await plugin.send("attach", { ...inSession, params, network: { private: true } });
  const { content, isError } = await plugin.send("call", { ...inSession, tool, arguments: Buffer.from(argumentsJSON) });
  console.log(JSON.stringify({ tools: tools.map((t) => t.name), isError, texts: content.map((part) => part.text) }));
  await plugin.send("detach", inSession);
  await plugin.close();
}

main(...process.argv.slice(2)).catch((error) => {
  console.error(JSON.stringify(error.message));
  process.exit(1);
});
