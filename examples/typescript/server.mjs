// The server in the README. It has two mistakes of its own: a note without an owner, and a dot in a tool's name.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const notes = [
  { id: "n-1041", title: "Buy tea", owner: { name: "kitchen" } },
  { id: "n-1042", title: "Descale the kettle", owner: null },
];
const say = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const annotations = { readOnlyHint: true };

const server = new McpServer({ name: "notes", version: "1.0.0" });
server.registerTool("notes.list", { description: "Lists the notes.", annotations }, () =>
  say({ notes: notes.map(({ id, title }) => ({ id, title })) }));
server.registerTool("get_note", { description: "Shows one note.", inputSchema: { id: z.string() }, annotations }, ({ id }) => {
  const note = notes.find((it) => it.id === id);
  return note ? say({ title: note.title, owner: note.owner.name }) : { ...say("No such note."), isError: true };
});
await server.connect(new StdioServerTransport());
