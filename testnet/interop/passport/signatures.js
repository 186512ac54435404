// RFC 9421 by http-message-signatures.
import { createHash, createPrivateKey, createPublicKey, randomUUID } from "node:crypto";

import { createSigner, createVerifier, httpbis } from "http-message-signatures";

/**
 * Signs a POST and sends it twice.
 * @param {{url: string, body: string, keyid: string, key: JsonWebKey}} input
 * @returns {Promise<number[]>} the two statuses
 */
export async function sendSigned({ url, body, keyid, key }) {
  const headers = {
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
    "content-digest": `sha-256=:${createHash("sha256").update(body).digest("base64")}:`,
  };
  const signed = await httpbis.signMessage(
    {
      key: createSigner(createPrivateKey({ key, format: "jwk" }), "ed25519", keyid),
      fields: ["@method", "@target-uri", "content-digest"],
      params: ["created", "keyid", "alg", "nonce"],
      paramValues: { nonce: randomUUID() },
    },
    { method: "POST", url, headers },
  );
  const send = async () => (await fetch(url, { ...signed, body })).status;
  return [await send(), await send()];
}

/**
 * @param {{request: {method: string, url: string, headers: Record<string, string[]>}, key: JsonWebKey}} input
 * @returns {Promise<boolean>}
 */
export function verifySigned({ request, key }) {
  const verify = createVerifier(createPublicKey({ key, format: "jwk" }), "ed25519");
  return httpbis.verifyMessage({ keyLookup: async () => ({ algs: ["ed25519"], verify }), requiredFields: ["@method", "@target-uri", "content-digest"] }, request);
}
