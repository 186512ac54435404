// Agent cards by the A2A SDK.
import { createPublicKey, generateKeyPairSync } from "node:crypto";

import { generateAgentCardSignature, verifyAgentCardSignature } from "@a2a-js/sdk";

/**
 * @param {{card: object, keys: {keys: JsonWebKey[]}}} input
 * @returns {Promise<boolean>}
 */
export function verifyCard({ card, keys }) {
  const verify = verifyAgentCardSignature(async (kid) => createPublicKey({ key: keys.keys.find((key) => key.kid === kid), format: "jwk" }));
  return verify(card).then(
    () => true,
    () => false,
  );
}

/**
 * @param {{card: object, alg: "EdDSA" | "ES256"}} input
 * @returns {Promise<{card: object, public_key: JsonWebKey}>} a registration
 */
export async function signCard({ card, alg }) {
  const { privateKey, publicKey } = alg === "EdDSA" ? generateKeyPairSync("ed25519") : generateKeyPairSync("ec", { namedCurve: "P-256" });
  const sign = generateAgentCardSignature(privateKey, { alg, kid: "key-1", typ: "JOSE" });
  return { card: await sign(card), public_key: publicKey.export({ format: "jwk" }) };
}
