// did:webvh logs by didwebvh-ts.
import { createPublicKey, verify } from "node:crypto";

import * as Multikey from "@digitalbazaar/ed25519-multikey";
import { createDID, deriveNextKeyHash, multibaseEncode, MultibaseEncoding, prepareDataForSigning, resolveDIDFromLog, updateDID } from "didwebvh-ts";

/** @type {import("didwebvh-ts").Verifier} */
const verifier = {
  verify: async (signature, message, key) => {
    const jwk = { kty: "OKP", crv: "Ed25519", x: Buffer.from(key).toString("base64url") };
    return verify(null, message, createPublicKey({ key: jwk, format: "jwk" }), signature);
  },
};

/**
 * @param {{log: string}} input
 * @returns {Promise<{did: string, doc: object, meta: object}>}
 */
export function resolveLog({ log }) {
  return resolveDIDFromLog(log.trim().split("\n").map((line) => JSON.parse(line)), { verifier });
}

/** @returns {Promise<{key: string, signer: import("didwebvh-ts").Signer}>} */
async function newKey() {
  const pair = await Multikey.generate();
  const key = pair.publicKeyMultibase;
  const sign = async ({ document, proof }) => {
    const signature = await pair.signer().sign({ data: await prepareDataForSigning(document, proof) });
    return { proofValue: multibaseEncode(signature, MultibaseEncoding.BASE58_BTC) };
  };
  return { key, signer: { sign, getVerificationMethodId: () => `did:key:${key}#${key}` } };
}

/**
 * Creates a DID and rotates its key under pre-rotation.
 * @returns {Promise<{did: string, log: string}>}
 */
export async function createLog() {
  const [first, second, third] = [await newKey(), await newKey(), await newKey()];
  const version = async ({ key, signer }, next) => ({
    signer,
    verifier,
    updateKeys: [key],
    nextKeyHashes: [await deriveNextKeyHash(next.key)],
    verificationMethods: [{ type: "Multikey", publicKeyMultibase: key, purpose: "assertionMethod" }],
  });
  const created = await createDID({ domain: "example.com", portable: true, created: "2025-01-01T00:00:00Z", ...(await version(first, second)) });
  const { did, log } = await updateDID({ log: created.log, ...(await version(second, third)) });
  return { did, log: log.map((entry) => JSON.stringify(entry)).join("\n") };
}
