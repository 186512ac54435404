import { Steady, act, ask } from '../act.js';
import { get, post } from '../api.js';
import { count, sentence } from '../format.js';
import { PAGE, button, card, code, empty, heading, muted, notice, paged, pager, pill, row, spread, table } from '../parts.js';
import { nearby } from '../place.js';
import { h } from '../view.js';

/** @typedef {{name: string, pinned: number, waiting: number, hidden: number, frozen?: string}} Summary */
/** @typedef {{verdict: string, where: string, quote: string, why: string}} Finding */
/** @typedef {{name: string, class?: string, state: string, findings?: Finding[], diff?: string}} Tool */
/** @typedef {Summary & {tools: Tool[], shown: string}} Server */

const steady = new Steady();

/** A review names the changes that were shown, so the node refuses it if they are others by now.
 * @param {Server} server @param {{action: string, tools?: string[]}} word @param {string} done */
function review({ name, shown }, word, done) {
  return act(post(`/v1/admin/tools/${encodeURIComponent(name)}`, { ...word, shown }), () => done);
}

/** @param {Server} server @param {Tool} tool */
async function overrule(server, tool) {
  const text = 'The scanner takes this text for an attack on your agent. If you overrule it, the agent will read it.';
  if ((await ask({ title: `Trust ${tool.name}?`, text, verb: 'Trust', danger: true, word: 'trust' })) === null) return;
  await review(server, { action: 'trust', tools: [tool.name] }, `Trusted ${tool.name}.`);
}

/** @param {Server} server */
async function unfreeze(server) {
  if ((await ask({ title: `Unfreeze ${server.name}?`, text: 'Its actions will run again.', verb: 'Unfreeze' })) === null) return;
  await review(server, { action: 'unfreeze' }, `${server.name} is unfrozen.`);
}

/** @param {string} unified */
function diff(unified) {
  /** @type {Record<string, string>} */
  const looks = { '+': 'ins.good', '-': 'del.bad', '@': 'span.muted' };
  const lines = unified.trimEnd().split('\n').slice(2); // past the two names
  return h('pre.diff', {}, lines.map((line) => h(looks[line[0]] ?? 'span', {}, line)));
}

/** @param {Server} server @param {Tool} tool */
function change(server, tool) {
  const accept = steady.guard(() => review(server, { action: 'accept', tools: [tool.name] }, `Accepted ${tool.name}.`));
  return h('article.card.call', { key: tool.name, 'aria-label': tool.name },
    spread(row(h('h2', {}, code(tool.name)), pill(tool.state)), tool.class && muted(`classed as ${tool.class}`)),
    tool.findings?.map((f) => notice(f.verdict === 'block' ? 'bad' : 'warn', sentence(f.why), ' In ', code(f.where), ': ', h('q', {}, f.quote))),
    tool.diff && diff(tool.diff),
    row(tool.state === 'hidden' ? button('Overrule the scanner…', () => overrule(server, tool), 'danger') : button('Accept', accept, 'primary')));
}

/** @param {Server} server */
function details(server) {
  const settled = (/** @type {Tool} */ tool) => tool.state === 'pinned' || tool.state === 'trusted';
  const [changes, moreChanges] = paged(server.tools.filter((tool) => !settled(tool)), 'changes_from');
  const [pinned, morePinned] = paged(server.tools.filter(settled), 'pinned_from');
  steady.show([server.name, server.shown]);
  return [
    server.frozen && card('', notice('bad', `Its actions are frozen: ${server.frozen}.`), row(button('Unfreeze…', () => unfreeze(server)))),
    changes.map((tool) => change(server, tool)),
    moreChanges,
    pinned.length > 0 && card(`Pinned at ${server.name}`,
      table(pinned, (tool) => tool.name, {
        Tool: (tool) => code(tool.name),
        Class: (tool) => tool.class && pill(tool.class),
        Scanner: (tool) => [tool.state === 'trusted' && 'Overruled. ', tool.findings?.map((f) => sentence(f.why)).join(' ') ?? muted('No finding')],
      }),
      morePinned),
  ];
}

/** @param {Summary} s @param {string} chosen */
function entry(s, chosen) {
  return h('li', { key: s.name },
    h('a', { href: nearby({ server: s.name, changes_from: '', pinned_from: '' }), 'aria-current': s.name === chosen }, s.name),
    row(muted(count(s.pinned, 'tool')), s.waiting > 0 && pill(`${s.waiting} to review`, 'warn'), s.hidden > 0 && pill(`${s.hidden} hidden`, 'bad'), s.frozen && pill('frozen')));
}

/** @type {import('../frame.js').Screen} */
export const tools = {
  title: 'Tools',
  icon: 'M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3',
  waiting: (node) => node.tools,
  async show({ query }) {
    /** @type {{servers: Summary[], next?: string}} */
    const { servers, next } = await get('/v1/admin/tools', { after: query.after, limit: PAGE });
    const top = heading('Tools', 'Each tool is pinned when it is first seen. A new or changed one waits for your review.');
    const more = pager('after', next);
    if (servers.length === 0) return [top, card('', empty('No server yet', 'Its tools are pinned when you run ', code('surety gate -- CMD')), more)];
    const chosen = query.server ?? servers[0].name;
    return [top, h('div.columns.list-first', {},
      card('Servers', h('ul.lines', {}, servers.map((s) => entry(s, chosen))), more),
      h('div.stack', { key: chosen }, details(await get(`/v1/admin/tools/${encodeURIComponent(chosen)}`))))];
  },
};
