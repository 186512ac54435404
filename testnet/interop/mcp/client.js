// The official TypeScript client, on the stdio server that the command line starts.
// Each line of input is {tool, arguments}, or {} to list the tools; each gets a line of output.
import { createInterface } from "node:readline";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "surety-interop", version: "1" });
const connected = client.connect(new StdioClientTransport({ command, args }));
connected.catch(() => {}); // the first request reports it

/**
 * @param {{tool?: string, arguments?: Record<string, unknown>}} request
 * @returns {Promise<{tools?: string[], text?: string, error?: string}>}
 */
async function ask(request) {
  await connected;
  if (!request.tool) {
    return { tools: (await client.listTools()).tools.map((tool) => tool.name) };
  }
  const result = await client.callTool({ name: request.tool, arguments: request.arguments });
  const text = result.content.map((block) => block.text).join("\n");
  return result.isError ? { error: text } : { text };
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await ask(JSON.parse(line)).catch((error) => ({ error: error.message }))));
}
await client.close();
