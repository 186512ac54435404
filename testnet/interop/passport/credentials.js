// Credentials and status lists by Digital Bazaar's libraries.
import { contexts } from "@digitalbazaar/credentials-context";
import { DataIntegrityProof } from "@digitalbazaar/data-integrity";
import * as Multikey from "@digitalbazaar/ed25519-multikey";
import { createSignCryptosuite, createVerifyCryptosuite } from "@digitalbazaar/eddsa-jcs-2022-cryptosuite";
import * as vc from "@digitalbazaar/vc";
import { checkStatus, createCredential, createList } from "@digitalbazaar/vc-bitstring-status-list";

import { resolveLog } from "./dids.js";

const DID_CONTEXTS = ["https://www.w3.org/ns/did/v1", "https://w3id.org/security/multikey/v1"];

/**
 * @param {string} did
 * @param {string} publicKeyMultibase
 * @returns {object} the document of an issuer with one key
 */
function oneKeyDocument(did, publicKeyMultibase) {
  const id = `${did}#${publicKeyMultibase}`;
  const verificationMethod = [{ id, type: "Multikey", controller: did, publicKeyMultibase }];
  return { "@context": DID_CONTEXTS, id: did, verificationMethod, assertionMethod: [id] };
}

/**
 * @param {string} node the URL at which the issuer's host really listens
 * @returns {(url: string) => Promise<{document: object, documentUrl: string}>}
 */
function loader(node) {
  /** @type {(path: string) => Promise<Response>} */
  const get = (path) => fetch(node + path);
  /** @type {(did: string) => Promise<object>} */
  const resolve = async (did) => {
    if (did.startsWith("did:key:")) return oneKeyDocument(did, did.slice("did:key:".length));
    if (did.startsWith("did:web:")) return (await get("/.well-known/did.json")).json();
    return (await resolveLog({ log: await (await get("/.well-known/did.jsonl")).text() })).doc;
  };
  return async (url) => {
    let document = contexts.get(url);
    if (!document && url.startsWith("did:")) {
      document = await resolve(url.split("#")[0]);
      if (url.includes("#")) document = { "@context": DID_CONTEXTS[1], ...document.verificationMethod.find((m) => m.id === url) };
    }
    return { document: document ?? (await (await get(new URL(url).pathname)).json()), documentUrl: url };
  };
}

const verifier = () => new DataIntegrityProof({ cryptosuite: createVerifyCryptosuite() });

/**
 * @param {{node: string, credentials: object[]}} input
 * @returns {Promise<string[]>} for each: good, the purpose of a bit that is set, or the error
 */
export async function verifyCredentials({ node, credentials }) {
  return Promise.all(
    credentials.map(async (credential) => {
      const result = await vc.verifyCredential({ credential, suite: verifier(), documentLoader: loader(node), checkStatus });
      if (!result.verified) return String(result.statusResult?.error ?? result.error?.errors?.[0] ?? result.error);
      return result.statusResult.results.find((r) => r.status)?.credentialStatus.statusPurpose ?? "good";
    }),
  );
}

/**
 * @param {string} [did] the issuer's, if not the did:key of its new key
 * @returns {Promise<{did: string, document: object, sign: (credential: object) => Promise<object>}>}
 */
async function newIssuer(did) {
  const key = await Multikey.generate();
  did ||= `did:key:${key.publicKeyMultibase}`;
  const pair = await Multikey.from({ ...(await key.export({ publicKey: true, secretKey: true })), id: `${did}#${key.publicKeyMultibase}`, controller: did });
  const suite = new DataIntegrityProof({ signer: pair.signer(), cryptosuite: createSignCryptosuite() });
  const sign = (credential) => vc.issue({ credential: { ...credential, issuer: did }, suite, documentLoader: loader("") });
  return { did, document: oneKeyDocument(did, key.publicKeyMultibase), sign };
}

/**
 * Issues a credential at each of the indexes 0 and 7 of a list in which 0 is revoked.
 * @param {{issuer: string, list: string, claims: object}} input
 * @returns {Promise<{issuer: string, document: object, list: object, credentials: object[]}>}
 */
export async function issueCredentials({ issuer, list: id, claims }) {
  const { did, document, sign } = await newIssuer(issuer);
  const list = await createList({ length: 131072 });
  list.setStatus(0, true);
  const at = (index) =>
    sign({
      "@context": ["https://www.w3.org/ns/credentials/v2"],
      type: ["VerifiableCredential", "AgentDomainControlCredential"],
      credentialSubject: claims,
      credentialStatus: { id: `${id}#${index}`, type: "BitstringStatusListEntry", statusPurpose: "revocation", statusListIndex: `${index}`, statusListCredential: id },
    });
  return { issuer: did, document, list: await sign(await createCredential({ id, list, statusPurpose: "revocation" })), credentials: [await at(0), await at(7)] };
}

/**
 * Times a verification of each credential from its JSON, then an issue of each
 * to its JSON. Keys are at hand and no status list is read.
 * @param {{credentials: string[], warm: number}} input the first few only warm the compiler up
 * @returns {Promise<{verify: number, issue: number}>} operations a second
 */
export async function race({ credentials, warm }) {
  const load = loader("");
  const loaded = new Map();
  const documentLoader = (url) => loaded.get(url) ?? loaded.set(url, load(url)).get(url);
  const suite = verifier();
  const { sign } = await newIssuer();
  /** @type {<T>(inputs: T[], work: (input: T) => Promise<unknown>) => Promise<number>} */
  const rate = async (inputs, work) => {
    for (const input of inputs.slice(0, warm)) await work(input);
    const began = process.cpuUsage();
    for (const input of inputs.slice(warm)) await work(input);
    const { user, system } = process.cpuUsage(began);
    return ((inputs.length - warm) * 1e6) / (user + system);
  };
  const verify = await rate(credentials, async (text) => {
    const result = await vc.verifyCredential({ credential: JSON.parse(text), suite, documentLoader, checkStatus: async () => ({ verified: true }) });
    if (!result.verified) throw result.error;
  });
  const unsigned = credentials.map((text) => ({ ...JSON.parse(text), proof: undefined })).map((c) => JSON.parse(JSON.stringify(c)));
  return { verify, issue: await rate(unsigned, async (credential) => JSON.stringify(await sign(credential))) };
}
