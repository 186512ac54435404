// An agent's ancestors and descendants.
import { get } from '../api.js';
import { sentence } from '../format.js';
import { agentLink, card, counter, muted, pill, row } from '../parts.js';
import { h } from '../view.js';

/** @typedef {import('../parts.js').Caller & {parent?: string, status: string, supervision?: {state: string, reason?: string}}} Member */

/** @param {string} id @param {string} [from] */
export async function family(id, from) {
  /** @type {{line: Member[], descendants: Member[], total: number}} */
  const { line, descendants, total } = await get(`/v1/admin/console/agents/${id}/family`, { from });
  const members = [...line, ...descendants];
  if (members.length === 1) return null;
  const shown = new Set(members.map((m) => m.id));
  // One whose parent is on an earlier page hangs from the agent itself.
  const above = (/** @type {Member} */ m) => m.parent && (shown.has(m.parent) ? m.parent : id);

  /** @param {Member} m @returns {import('../view.js').View} */
  const branch = (m) => {
    const children = members.filter((other) => above(other) === m.id);
    return h('li', { key: m.id },
      row(m.id === id ? h('strong', {}, m.name) : h('span', {}, agentLink(m)), pill(m.status), m.supervision && m.supervision.state !== 'trusted' && pill(m.supervision.state)),
      above(m) !== m.parent && muted('Hired by an agent on an earlier page.'),
      m.supervision?.reason && muted(sentence(m.supervision.reason)),
      children.length > 0 && h('ul', {}, children.map(branch)));
  };
  return card('Family', h('ul.tree', {}, branch(line[0])), counter('from', descendants.length, total));
}
