import { Steady, act, ask } from '../act.js';
import { get, post } from '../api.js';
import { age, brief, count, figure, moment, span, tally } from '../format.js';
import { PAGE, ago, button, callerOf, card, code, empty, heading, muted, notice, pager, pill, prose, row, spread, tile } from '../parts.js';
import { nearby, to } from '../place.js';
import { h } from '../view.js';
import { verdicts } from './journal.js';

/** @typedef {Record<string, import('../parts.js').Caller>} Callers */
/** @typedef {{id: string, server: string, tool: string, caller?: string}} Subject */
/** @typedef {Subject & {class: string, reason: string, cause?: string, release?: string, strict?: boolean, created: string, expires: string, arguments_text?: string, arguments_bytes: number}} Request */
/** @typedef {Subject & {always?: boolean, left?: number, expires: string}} Allowance */
/** @typedef {{approvals: Request[], next?: string, allowances: Allowance[], allowances_next?: string, callers: Callers}} Queue */
/** @typedef {{caller?: string, frozen?: string, actions_refused?: boolean}} Watch */

const steady = new Steady();

/** @param {Subject} subject @param {object} word @param {string} done */
const decide = ({ id }, word, done) => act(post(`/v1/admin/approvals/${id}`, word), () => done);

/** @param {Request} r */
async function deny(r) {
  const field = { label: 'What the agent is told (optional)', props: { maxlength: 1000 } };
  const note = await ask({ title: `Deny ${r.tool}?`, text: 'The call will not run.', verb: 'Deny', danger: true, field });
  if (note !== null) await decide(r, { verdict: 'denied', note }, `Denied ${r.tool}.`);
}

/** @param {Request} r */
async function allowMore(r) {
  const field = { label: 'Further calls', props: { type: 'number', min: 1, max: 10000, value: 10, required: true } };
  const text = 'This call runs, and so do this caller’s next calls of the tool, whatever their arguments.';
  const more = Number(await ask({ title: `Approve more of ${r.tool}?`, text, verb: 'Approve', field }));
  if (more) await decide(r, { verdict: 'approved', more }, `Approved ${r.tool}, with ${count(more, 'more call')}.`);
}

/** @param {Request} r */
async function allowAlways(r) {
  const text = 'This caller’s calls of the tool will run without asking, until its definition changes or you end the allowance.';
  if ((await ask({ title: `Always allow ${r.tool}?`, text, verb: 'Always allow' })) === null) return;
  await decide(r, { verdict: 'approved', always: true }, `${r.tool} is allowed until it changes.`);
}

/** @param {Callers} callers @param {Subject} s */
const source = (callers, s) => [s.caller ? callerOf(callers, s.caller) : 'Your agent', ' at ', h('bdi', {}, s.server)];

/** Arguments are never cut or scrolled out of sight, and a call cannot be approved until they are shown. @param {Request} r @param {Callers} callers */
function request(r, callers) {
  const seen = r.arguments_text !== undefined || r.arguments_bytes === 0;
  return h('article.card.call', { key: r.id, 'aria-label': r.tool },
    h('div', {},
      spread(row(h('h2', {}, code(r.tool)), pill(r.class)), muted(ago(r.created), !r.release && ` · expires in ${span(-age(r.expires))}`)),
      muted(source(callers, r))),
    r.release
      ? notice('info', h('strong', {}, `It goes out by itself in ${span(-age(r.release))}`), ', unless you deny it. It cannot be taken back.')
      : notice('warn', prose(r.cause ?? r.reason)),
    seen
      ? h('pre', {}, r.arguments_text ?? 'No arguments')
      : row(h('a.button', { href: nearby({ whole: r.id }) }, `Show all ${figure(Math.ceil(r.arguments_bytes / 1024))} KiB of arguments`)),
    spread(
      row(
        seen && button('Approve', steady.guard(() => decide(r, { verdict: 'approved' }, `Approved ${r.tool}.`)), 'primary'),
        button('Deny', () => deny(r), 'danger')),
      seen && !r.strict && row(button('Approve more…', () => allowMore(r), 'quiet'), button('Always allow…', () => allowAlways(r), 'quiet'))));
}

/** @param {Watch} watch */
function freeze({ caller, frozen = '', actions_refused: stopped }) {
  const whose = caller ? `agent ${brief(caller)} and its family` : 'your own gates';
  const lift = async () => {
    const text = `The calls of ${whose} will be judged as before. What the freeze cancelled stays cancelled.`;
    if ((await ask({ title: 'Lift this privacy freeze?', text, verb: 'Unfreeze' })) === null) return;
    await act(post('/v1/admin/privacy/unfreeze', { caller }), () => 'The freeze is lifted.');
  };
  return h('section.card', { key: caller },
    notice('bad', h('strong', {}, 'Privacy freeze. '), prose(frozen), stopped ? ` Every action of ${whose} is refused.` : ` Every send of ${whose} waits for you.`),
    row(button('Unfreeze…', lift)));
}

/** @param {Queue} queue */
function allowances({ allowances: list, allowances_next: next, callers }) {
  /** @param {Allowance} a */
  const line = (a) => h('li', { key: a.id }, spread(
    h('div', {}, code(a.tool), muted(source(callers, a)), muted(a.always ? 'Until the tool changes' : `${count(a.left ?? 0, 'call')}, until ${moment(a.expires)}`)),
    button('End', () => decide(a, { verdict: 'denied' }, `${a.tool} will ask again.`))));
  const pages = pager('allowances_after', next);
  return (list.length > 0 || pages) && card('Allowed in advance', h('ul.lines', {}, list.map(line)), pages);
}

/** @param {import('./journal.js').Stretch} latest */
function activity({ entries, callers }) {
  /** @param {import('./journal.js').Entry} e */
  const line = (e) => h('li', { key: e.n },
    spread(row(e.tool && code(e.tool), e.decision || e.outcome ? verdicts(e) : pill(e.event)), muted(ago(e.time))),
    muted(callerOf(callers, e.caller), e.caller && e.server && ' at ', e.server));
  return card('Latest in the journal', entries.length ? h('ul.lines', {}, entries.map(line)) : muted('No call has come through yet.'));
}

/** @type {import('../frame.js').Screen} */
export const approvals = {
  title: 'Approvals',
  icon: 'M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5',
  waiting: (node) => node.approvals,
  async show({ query }, node) {
    /** @type {[Queue, import('./journal.js').Stretch, {watches: Watch[]}]} */
    const [queue, latest, { watches }] = await Promise.all([
      get('/v1/admin/console/approvals', query), get('/v1/admin/journal/search', { limit: 7 }), get('/v1/admin/privacy', { recent: '0' }),
    ]);
    const frozen = watches.filter((w) => w.frozen).slice(0, PAGE);
    steady.show([`${frozen.length} frozen`, ...queue.approvals.map((r) => r.id)]);
    return [
      heading('Approvals', 'An approved call runs once, with exactly these arguments.'),
      frozen.map(freeze),
      h('div.columns', {},
        h('div.stack', {},
          queue.approvals.map((r) => request(r, queue.callers)),
          node.approvals === 0 && card('', empty('Nothing waits for you', 'Calls that need your word appear here as they come. To guard an MCP server: ', code('surety gate -- CMD'))),
          pager('after', queue.next, `${count(node.approvals, 'call')} in all`)),
        h('div.stack', {},
          h('div.tiles', {},
            tile('Tools to review', figure(node.tools), { href: to('tools'), tone: node.tools ? 'warn' : '' }),
            tile('Drift alarms', tally(node.alarms), { href: to('agents', { alarms: node.alarms > 0 }), tone: node.alarms ? 'bad' : '' })),
          allowances(queue),
          activity(latest))),
    ];
  },
};
