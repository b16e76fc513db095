// The TypeScript SDK 2.x's ways to log in without a login page. Usage: ts2_machine_client.mjs URL
// It calls every tool that the server lists, so point it only at a test server.
import * as sdk from "@modelcontextprotocol/client";

const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const identity = { clientId: given.client_id, clientSecret: given.client_secret, expectedIssuer: given.issuer };

async function assertion({ authorizationServerUrl: audience, resourceUrl: resource, scope }) {
  const provider = { tokenEndpoint: given.idp_token_endpoint, clientId: given.idp_client_id, idToken: given.idp_id_token };
  return (await sdk.requestJwtAuthorizationGrant({ ...provider, audience, resource, scope })).jwtAuthGrant;
}

function provider() {
  if (given.idp_id_token) return new sdk.CrossAppAccessProvider({ ...identity, assertion });
  if (given.private_key_pem)
    return new sdk.PrivateKeyJwtProvider({ ...identity, privateKey: given.private_key_pem, algorithm: given.signing_algorithm });
  if (given.client_secret) return new sdk.ClientCredentialsProvider(identity);
}

const extensions = {
  "io.modelcontextprotocol/oauth-client-credentials": {},
  "io.modelcontextprotocol/enterprise-managed-authorization": {},
};
const client = new sdk.Client({ name: "ts2-machine", version: "1.0.0" }, { capabilities: { extensions }, versionNegotiation: { mode: "auto" } });
await client.connect(new sdk.StreamableHTTPClientTransport(new URL(process.argv.at(-1)), { authProvider: provider() }));
for (const { name } of (await client.listTools()).tools)
  await client.callTool({ name, arguments: name === "echo" ? { text: "x" } : {} }).catch(console.error);
await client.close();
