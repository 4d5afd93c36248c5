// Drives the conformance example with the official TypeScript client.

import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [server, mode, revision] = process.argv.slice(2);
const isHttp = server.startsWith("http");

const client = new Client(
  { name: "interop", version: "0" },
  { capabilities: { elicitation: { form: {} }, sampling: {}, roots: {} }, versionNegotiation: { mode } },
);
client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { name: "Ada" } }));
client.setRequestHandler("roots/list", () => ({ roots: [{ uri: "file:///work" }] }));
client.setRequestHandler("sampling/createMessage", () => ({
  role: "assistant",
  model: "m",
  content: { type: "text", text: "Hi" },
}));
await client.connect(
  isHttp ? new StreamableHTTPClientTransport(new URL(server)) : new StdioClientTransport({ command: server }),
);

const call = (name) => client.callTool({ name, arguments: {} });
assert.equal(client.getNegotiatedProtocolVersion(), revision);
assert.ok((await client.listTools()).tools.some((tool) => tool.name === "greet"));
assert.equal((await call("test_input_required_result_multiple_inputs")).content[0].text, "Hi Ada, with 1 roots");
assert.equal((await call("test_input_required_result_list_roots")).content[0].text, '["file:///work"]');
assert.ok((await call("test_error_handling")).isError);
assert.match((await client.readResource({ uri: "test://template/123/data" })).contents[0].text, /123/);
assert.equal((await client.getPrompt({ name: "test_prompt_with_image" })).messages[0].content.type, "image");
await client.close();
console.log(`TypeScript client ${revision} on ${isHttp ? "HTTP" : "stdio"}: ok`);
