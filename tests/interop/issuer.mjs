// An issuer with a path, on oidc-provider. Whoever comes is logged in as ada, and consents.
// POST /rotate replaces its signing key. With the argument `opaque`, its tokens are no JWTs.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const port = Number(process.argv[2]);
const PATH = "/tenant";
const SCOPES = ["tickets:read", "tickets:write"];
const records = new Map();

// The records outlive a provider, which has to be made anew for a new key.
const adapter = (model) => ({
  // A client registers with the scopes of its first challenge, which must not bind it for good.
  upsert: async (id, it) => void records.set(`${model} ${id}`, model === "Client" ? { ...it, scope: undefined } : it),
  find: async (id) => records.get(`${model} ${id}`),
  findByUid: async (uid) => records.values().find((it) => it.kind === model && it.uid === uid),
  consume: async (id) => void (records.get(`${model} ${id}`).consumed = Date.now() / 1000),
  destroy: async (id) => void records.delete(`${model} ${id}`),
  revokeByGrantId: async () => {},
});

function withNewKey() {
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  return new Provider(`http://127.0.0.1:${port}${PATH}`, {
    adapter,
    jwks: { keys: [{ ...key, kid: randomUUID() }] },
    cookies: { keys: ["only for this test"] },
    scopes: ["offline_access", ...SCOPES],
    clients: [{ client_id: "tickets", client_secret: "a secret: +/%", grant_types: [], response_types: [] }],
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    interactions: { url: () => "/login" },
    ttl: { AccessToken: 600, Grant: 600, Interaction: 600, RefreshToken: 600, Session: 600 },
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      introspection: { enabled: true, allowedPolicy: (_, client) => client.clientId === "tickets" },
      resourceIndicators: {
        getResourceServerInfo: (_, resource) => ({
          scope: SCOPES.join(" "),
          accessTokenFormat: process.argv.includes("opaque") ? "opaque" : "jwt",
          audience: resource,
        }),
      },
    },
  });
}

async function logIn(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "ada", clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  const result = { login: { accountId: "ada" }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

let provider = withNewKey();
createServer((request, response) => {
  if (request.url === "/login") return logIn(request, response);
  if (request.url === "/rotate") {
    provider = withNewKey();
    return response.end();
  }
  if (!request.url.startsWith(PATH)) return response.writeHead(404).end();
  request.originalUrl = request.url;
  request.url = request.url.slice(PATH.length);
  provider.callback()(request, response);
}).listen(port, "127.0.0.1");
