// A server that leaves everything to the TypeScript SDK, in words that each release from 1.11 to the last 1.x takes.
// Usage: ts1.mjs stdio|http|stateless|sse|low-level|low-level-http
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { McpServer, ResourceTemplate } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import {
  CallToolRequestSchema, ErrorCode, ListToolsRequestSchema, McpError, SubscribeRequestSchema, UnsubscribeRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import express from "express";
import { z } from "zod";

const say = (text) => ({ content: [{ type: "text", text }] });
const readOnly = { readOnlyHint: true };

function highLevel() {
  const capabilities = { logging: {}, resources: { subscribe: true } };
  const server = new McpServer({ name: "ts1", version: "1.0.0" }, { capabilities });
  for (const schema of [SubscribeRequestSchema, UnsubscribeRequestSchema]) server.server.setRequestHandler(schema, () => ({}));
  server.tool("echo", "Return the text.", { text: z.string() }, readOnly, ({ text }) => say(text));
  server.tool("count", "Count slowly, with progress.", { steps: z.number().int().min(1).max(20).default(3) }, readOnly,
    async ({ steps }, { _meta, signal, sendNotification }) => {
      for (let progress = 1; progress <= steps; progress++) {
        await sleep(50, null, { signal });
        if (_meta?.progressToken === undefined) continue;
        await sendNotification({ method: "notifications/progress", params: { progressToken: _meta.progressToken, progress, total: steps } });
      }
      return say(`counted ${steps}`);
    });
  server.resource("readme", "note://readme", (uri) => ({ contents: [{ uri: uri.href, text: "hello" }] }));
  server.resource("user", new ResourceTemplate("user://id/{name}", { list: undefined, complete: { name: () => ["ada"] } }),
    (uri, { name }) => ({ contents: [{ uri: uri.href, text: `user ${name}` }] }));
  server.prompt("greet", "Greet someone.", { name: z.string() },
    ({ name }) => ({ messages: [{ role: "user", content: { type: "text", text: `Greet ${name}.` } }] }));
  return server;
}

// It does right whatever this API leaves to it, which shows the findings that a server on this release can avoid.
function lowLevel() {
  const server = new Server({ name: "ts1", version: "1.0.0" }, { capabilities: { tools: {} } });
  const hello = { name: "hello", description: "Say hello.", inputSchema: { type: "object" }, annotations: readOnly };
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    if (params?.cursor !== undefined) throw new McpError(ErrorCode.InvalidParams, "no such cursor");
    return { tools: [hello] };
  });
  server.setRequestHandler(CallToolRequestSchema, ({ params }) => {
    if (params.name !== hello.name) throw new McpError(ErrorCode.InvalidParams, "no such tool");
    return say("hello");
  });
  return server;
}

const mode = process.argv[2];
const build = mode.startsWith("low-level") ? lowLevel : highLevel;
const sessions = new Map();

async function inSession(req, res) {
  const id = req.get("mcp-session-id");
  let transport = sessions.get(id);
  if (id && !transport) return res.sendStatus(404);
  if (!transport) {
    transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (key) => sessions.set(key, transport),
    });
    transport.onclose = () => sessions.delete(transport.sessionId);
    await build().connect(transport);
  }
  await transport.handleRequest(req, res, req.body);
}

async function withoutSession(req, res) {
  if (req.method !== "POST") return res.set("allow", "POST").sendStatus(405);
  const [server, transport] = [build(), new StreamableHTTPServerTransport({ sessionIdGenerator: undefined })];
  res.on("close", () => server.close());
  await server.connect(transport);
  await transport.handleRequest(req, res, req.body);
}

if (mode === "stdio" || mode === "low-level") {
  await build().connect(new StdioServerTransport());
} else {
  const app = express().use(express.json());
  if (mode === "sse") {
    app.get("/sse", async (_, res) => {
      const transport = new SSEServerTransport("/messages", res);
      sessions.set(transport.sessionId, transport);
      res.on("close", () => sessions.delete(transport.sessionId));
      await build().connect(transport);
    });
    app.post("/messages", (req, res) =>
      sessions.get(req.query.sessionId)?.handlePostMessage(req, res, req.body) ?? res.sendStatus(404));
  } else {
    app.all("/mcp", mode === "stateless" ? withoutSession : inSession);
  }
  app.listen(Number(process.env.PORT), "127.0.0.1");
}
