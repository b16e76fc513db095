// A server of skills on the TypeScript SDK 2.x, on stdio. Usage: ts2_skills.mjs [FOLDER_OF_SKILLS]
import { McpServer } from "@modelcontextprotocol/server";
import { memorySkillFiles, SkillCatalog } from "@modelcontextprotocol/server/ext/skills";
import { nodeSkillFiles } from "@modelcontextprotocol/server/ext/skills/node";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const own = memorySkillFiles({
  "tea/SKILL.md": "---\nname: tea\ndescription: >\n  Brews tea,\n  or thé.\nmetadata:\n  version: '1.0'\n---\nSee [the steps](references/steps.md).\n",
  "tea/references/steps.md": "Boil the water.\r\n",
  "tea/assets/leaf.bin": new Uint8Array([0xff, 0, 0xfe]),
  "kitchen/washing-up/SKILL.md": "---\nname: washing-up\ndescription: Washes the pot.\n---\nRinse it.\n",
});
const skills = await SkillCatalog.load(process.argv[2] ? nodeSkillFiles(process.argv[2]) : own);
serveStdio(() => new McpServer({ name: "ts2-skills", version: "1.0.0" }, { extensions: [skills] }));
