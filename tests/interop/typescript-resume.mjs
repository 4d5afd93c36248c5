// Cuts the connection of a call through a proxy. The official TypeScript client must resume it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const server = new URL(process.argv[2]);
const seen = { calls: 0, resumptions: 0, cuts: 0 };

const proxy = createServer((near) => {
  const far = connect(server.port, server.hostname);
  let carriesCall = false;
  for (const socket of [near, far]) socket.on("error", () => {});
  near.on("data", (chunk) => {
    if (chunk.includes("test_reconnection")) [carriesCall, seen.calls] = [true, seen.calls + 1];
    if (/^last-event-id:/im.test(chunk)) seen.resumptions += 1;
  });
  near.pipe(far);
  far.on("data", (chunk) => {
    near.write(chunk);
    if (carriesCall && chunk.includes("retry:")) {
      seen.cuts += 1;
      far.destroy();
      near.end();
    }
  });
}).listen(0, "127.0.0.1");
await once(proxy, "listening");

const client = new Client({ name: "resume", version: "0" }, { versionNegotiation: { mode: "legacy" } });
await client.connect(new StreamableHTTPClientTransport(new URL(`http://127.0.0.1:${proxy.address().port}/mcp`)));
const result = await client.callTool({ name: "test_reconnection", arguments: {} });
assert.equal(result.content[0].text, "Answered on a stream.");
assert.deepEqual(seen, { calls: 1, resumptions: 1, cuts: 1 });
await client.close();
console.log("TypeScript client resumed a call whose connection was cut: ok");
process.exit();
