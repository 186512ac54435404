// @ts-check
// Lets the suite load on Node.js 20. It imports fs.globSync, which came with
// Node.js 22, for a command that the tests do not use.
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

/** @type {import("node:module").ResolveHook} */
export function resolve(specifier, context, next) {
  if (specifier === "fs" && context.parentURL?.includes("/@modelcontextprotocol/conformance/dist/")) {
    return { url: "data:text/javascript,export * from 'node:fs'; export const globSync = undefined;", shortCircuit: true };
  }
  return next(specifier, context);
}
