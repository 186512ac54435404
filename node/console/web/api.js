// Calls to the node, and the session that they carry.

/** @typedef {Record<string, string | number | boolean | undefined>} Query */

const SESSION = 'surety-session';

/** The node's answer, when it is no. */
export class Refusal extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** @param {string} method @param {string} path @param {{token?: string, body?: object}} [options] */
async function send(method, path, { token = localStorage.getItem(SESSION) ?? '', body } = {}) {
  const response = await fetch(path, { method, headers: { Authorization: `Bearer ${token}` }, body: JSON.stringify(body) });
  if (response.ok) return response;
  const problem = response.headers.get('Content-Type')?.includes('json');
  throw new Refusal(response.status, problem ? (await response.json()).detail : (await response.text()).trim());
}

/** Writes a query string, leaving out what is empty. @param {Query} query */
export function search(query) {
  const given = Object.entries(query).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : '';
}

/** @param {string} path @param {Query} [query] @returns {Promise<any>} */
export async function get(path, query = {}) {
  return (await send('GET', `api${path}${search(query)}`)).json();
}

/** @param {string} path @param {object} body @returns {Promise<any>} */
export async function post(path, body) {
  return (await send('POST', `api${path}`, { body })).json();
}

/** Trades a link's code for a session. @param {string} code */
export async function signIn(code) {
  localStorage.setItem(SESSION, await (await send('POST', 'session', { token: code })).text());
}

export async function signOut() {
  await send('DELETE', 'session').finally(() => localStorage.removeItem(SESSION));
}

export const hasSession = () => localStorage.getItem(SESSION) !== null;
