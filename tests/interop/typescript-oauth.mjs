// The official TypeScript client, from a bare URL through login to a call, and then a step up.

import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

const [server, issuer, mode, revision] = process.argv.slice(2);
const CALLBACK = "http://127.0.0.1:1/callback";
const kept = {};
const askedFor = [];

// Follows redirects as a browser would, up to the one that comes back to the client.
async function browse(url) {
  const cookies = new Map();
  while (!url.href.startsWith(CALLBACK)) {
    const response = await fetch(url, { redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
    assert.ok(response.headers.has("location"), await response.text());
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    url = new URL(response.headers.get("location"), url);
  }
  return url.searchParams;
}

const authProvider = {
  redirectUrl: CALLBACK,
  clientMetadata: { redirect_uris: [CALLBACK], token_endpoint_auth_method: "none" },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  discoveryState: () => kept.discovery,
  saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
  async redirectToAuthorization(url) {
    askedFor.push(url.searchParams.get("scope").split(" ").filter((it) => it !== "offline_access").sort());
    kept.callback = await browse(url);
  },
};

let transport;
const client = new Client({ name: "interop", version: "0" }, { versionNegotiation: { mode } });
const connect = () => client.connect((transport = new StreamableHTTPClientTransport(new URL(server), { authProvider })));

async function afterLogin(action) {
  await assert.rejects(action, UnauthorizedError);
  await transport.finishAuth(kept.callback);
  return action();
}

await afterLogin(connect);
assert.equal(client.getNegotiatedProtocolVersion(), revision);
const search = async () => JSON.parse((await client.callTool({ name: "search", arguments: {} })).content[0].text);
assert.deepEqual(await search(), []);
await fetch(new URL("/rotate", issuer), { method: "POST" });
await afterLogin(() => client.callTool({ name: "open", arguments: { title: "First" } }));
assert.equal((await search())[0].title, "First");
assert.deepEqual(askedFor, [["tickets:read"], ["tickets:read", "tickets:write"]]);
await client.close();
