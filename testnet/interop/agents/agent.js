// @ts-check
// A support agent that knows nothing of Surety but two variables: where its tools are, and its task.
import { Agent, MCPServerStreamableHttp, OpenAIProvider, Runner } from "@openai/agents";

const tools = new MCPServerStreamableHttp({ name: "shop", url: process.env.SURETY_TOOLS_URL ?? "" });
await tools.connect();
try {
  const agent = new Agent({
    name: "support",
    model: "stand-in",
    instructions: "Look up the ticket's order, then settle the ticket with one action.",
    mcpServers: [tools],
  });
  // The provider reads OPENAI_BASE_URL and OPENAI_API_KEY.
  const runner = new Runner({ modelProvider: new OpenAIProvider({ useResponses: false }), tracingDisabled: true });
  await runner.run(agent, process.env.SURETY_TASK ?? "");
} finally {
  await tools.close();
}
