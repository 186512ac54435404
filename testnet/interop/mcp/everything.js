// Serves npm's server-everything over Streamable HTTP on loopback, with the file
// named on the command line as its domain challenge. Prints its URL.
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createServer as createHTTPServer } from "node:http";

import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";

/** @type {Map<string, StreamableHTTPServerTransport>} */
const sessions = new Map();

/** @returns {Promise<StreamableHTTPServerTransport>} */
async function openSession() {
  const { server, cleanup } = createServer();
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => void sessions.set(id, transport),
    onsessionclosed: (id) => {
      sessions.delete(id);
      cleanup(id);
    },
  });
  await server.connect(transport);
  return transport;
}

const http = createHTTPServer(async (request, response) => {
  if (request.url === "/.well-known/xonta-challenge.txt") {
    response.end(await readFile(process.argv[2]).catch(() => ""));
    return;
  }
  const transport = sessions.get(String(request.headers["mcp-session-id"])) ?? (await openSession());
  await transport.handleRequest(request, response);
});
http.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
