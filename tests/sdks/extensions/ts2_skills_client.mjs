// The TypeScript SDK 2.x's client for skills. Usage: ts2_skills_client.mjs URL
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";

const client = new Client({ name: "ts2-skills", version: "1.0.0" }, { versionNegotiation: { mode: "auto" } });
await client.connect(new StreamableHTTPClientTransport(new URL(process.argv.at(-1))));
const skills = new SkillsClient(client);
for (const skill of skills.supported ? (await skills.list()).skills : []) {
  const loaded = await skills.read(skill).catch(console.error);
  for (const [, path] of loaded?.body.matchAll(/\]\((.*?)\)/g) ?? []) await skills.read(skill, path).catch(console.error);
}
await client.close();
