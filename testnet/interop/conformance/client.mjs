// @ts-check
// The client for the suite's sign-in scenarios. It has no credentials and knows
// only stdio: `surety gate --url` does the rest.
//
//	node client.mjs SURETY DIR URL
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, dir, url] = process.argv.slice(2);
/** @type {{client_id?: string, client_secret?: string}} */
const registered = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const env = {
  BROWSER: fileURLToPath(new URL("browser.mjs", import.meta.url)),
  SURETY_OAUTH_CLIENT_ID: registered.client_id ?? "",
  SURETY_OAUTH_CLIENT_SECRET: registered.client_secret ?? "",
};

const client = new Client({ name: "through-the-gate", version: "1" });
try {
  await client.connect(new StdioClientTransport({ command, args: ["--dir", dir, "gate", "--url", url], env }));
  const { tools } = await client.listTools();
  await client.callTool({ name: tools[0].name, arguments: {} });
} finally {
  await client.close();
}
