import { act, ask } from '../act.js';
import { get, post } from '../api.js';
import { brief, count, day, figure, moment, money, percent, sentence, span, sum } from '../format.js';
import { ago, bar, button, card, code, empty, facts, heading, muted, notice, pager, pill, prose, row, table, tile } from '../parts.js';
import { to } from '../place.js';
import { h } from '../view.js';
import { harmChart } from './chart.js';
import { family } from './family.js';

/** @typedef {{currency: string, total: string, left: string, harm: string}} Budget */
/** @typedef {import('../parts.js').Caller & {status: string, reason?: string, as_of?: string, budget?: Budget, alarm?: string}} Row */
/** @typedef {{title: string, detail?: string, issued: string, expires: string, counted: boolean, reason?: string}} Check */
/** @typedef {{agent: {did: string, issuer: string}, level: number, checks: Check[], unchecked: string[]}} Passport */
/** @typedef {{action: string, band?: number, exposure: number, estimated_loss: number, alone: boolean, per_period: number}} Price */
/**
 * @typedef {object} Mandate
 * @property {string} until
 * @property {string} budget
 * @property {number} actions
 * @property {{currency: string, period: number, risk: number}} terms
 * @property {{time: string}} [alarm]
 * @property {string} [alarm_clears_on]
 * @property {Price[]} prices
 * @property {import('./chart.js').Period[]} periods
 */
/** @typedef {Row & {passport: Passport, mandate?: Mandate}} Agent */
/** @typedef {{number: number, time: string, tool: string, key?: string, amount?: string, verdict: string, harm?: string, findings?: {reason: string}[]}} Decision */

const DECISIONS = 10;

/** @param {Budget} budget */
export function budgetBar({ left, total }) {
  const share = Number(left) / Number(total);
  return bar('Budget left', share, share > 0.25 ? 'info' : 'bad');
}

/** @param {Agent} a @param {string} status @param {Omit<Parameters<typeof ask>[0], 'title'>} question */
async function change(a, status, question) {
  const field = status === 'active' ? undefined : { label: 'Reason, which every node will see (optional)', props: { maxlength: 200 } };
  const reason = await ask({ title: `${question.verb} ${a.name}?`, field, ...question });
  if (reason === null) return;
  await act(post(`/v1/agents/${a.id}/status`, { status, reason }),
    (changed) => `${a.name} is ${changed.status}. ${changed.peers_holding} of ${count(changed.peers_asked, 'peer')} asked have confirmed it.`);
}

/** Only an agent's issuer can change its status, and only evidence clears an alarm. @param {Agent} a */
function controls(a) {
  if (a.issuer || a.status === 'revoked') return [];
  return [
    a.status === 'suspended'
      ? !a.alarm && button('Reinstate…', () => change(a, 'active', { verb: 'Reinstate', text: 'This lifts a suspension by this node. One by its owner stays.' }))
      : button('Suspend…', () => change(a, 'suspended', { verb: 'Suspend', text: 'Every node refuses its calls until you reinstate it.' })),
    button('Revoke…', () => change(a, 'revoked', {
      verb: 'Revoke', danger: true, word: 'revoke',
      text: 'Every node will refuse its calls, and those of its descendants. This cannot be undone, and its name is never free again.',
    }), 'danger'),
  ];
}

/** @param {Agent} a @param {import('../frame.js').Summary} node */
function passport({ id, status, passport: p }, node) {
  /** @param {Check} c */
  const check = (c) => h('li', {}, h('h3', {}, c.title), h('div', {},
    h('p', {}, c.detail),
    muted(`Checked ${day(c.issued)}, expires ${day(c.expires)}`),
    !c.counted && h('p.caution', {}, `Does not count: ${c.reason}`)));
  const page = `/agents/${id}`;
  return card('Passport',
    row(h('img', { src: `..${page}/badge.svg?${status}-${p.level}`, alt: 'Its badge', height: 20 }), h('a', { href: `..${page}/passport`, target: '_blank' }, 'Public page')),
    h('ul.checks', {}, p.checks.map(check), p.unchecked.length > 0 && h('li.muted', {}, h('h3', {}, 'Not checked'), p.unchecked.join(', '))),
    h('details', {}, h('summary', {}, 'Identity and badge'), facts({
      DID: code(p.agent.did),
      Issuer: code(p.agent.issuer),
      Markdown: !node.on_demand && code(`[![Surety passport](${node.url}${page}/badge.svg)](${node.url}${page}/passport)`),
    })));
}

/** @param {Agent} a @param {Mandate} m @param {Budget} b */
function figures(a, m, b) {
  return h('div.tiles', {},
    tile('Budget left', money(b.left, b.currency), { more: [budgetBar(b), muted(`of ${figure(b.total)} in ${span(m.terms.period)}`)] }),
    tile('Known harm', money(b.harm, b.currency), { more: muted('in this period') }),
    tile('Actions', figure(m.actions), { more: muted(`mandate ends ${day(m.until)}`) }),
    tile('Drift', a.alarm ? 'Alarm' : 'No alarm', { tone: a.alarm ? 'bad' : '', more: m.alarm && muted('raised ', ago(m.alarm.time)) }));
}

/** @param {Mandate} m */
function prices({ prices: list, terms }) {
  return list.length > 0 && card('What it may do alone',
    muted(`By the loss to expect of each action, at a risk of ${percent(terms.risk)} of a period over budget.`),
    table(list, (p) => `${p.action} ${p.band}`, {
      Action: (p) => [code(p.action), p.band ? muted(`${figure(10 ** (p.band - 1))} to ${figure(10 ** p.band)}`) : ''],
      'At stake': (p) => sum(p.exposure),
      'Likely loss': (p) => sum(p.estimated_loss),
      Autonomy: (p) => (p.alone ? pill(`${figure(p.per_period)} a period`, 'good') : pill('asks a person', 'warn')),
    }));
}

/** @param {Agent} a @param {string} [below] */
async function decisions(a, below) {
  /** @type {{decisions: Decision[]}} */
  const { decisions: list } = await get(`/v1/agents/${a.id}/decisions`, { below, limit: DECISIONS + 1 });
  return list.length > 0 && card('Decisions',
    table(list.slice(0, DECISIONS), (d) => d.number, {
      Time: (d) => h('time', { datetime: d.time }, moment(d.time)),
      Call: (d) => [code(d.tool), muted([d.key, Number(d.amount) && figure(d.amount ?? 0)].filter(Boolean).join(' · '))],
      Verdict: (d) => pill(d.verdict),
      Why: (d) => d.findings?.map((f) => [prose(f.reason), ' ']),
      Harm: (d) => d.harm && sum(d.harm),
    }),
    pager('below', list.length > DECISIONS ? list[DECISIONS - 1].number : 0));
}

/** One agent's screen. @param {import('../place.js').Place} place @param {import('../frame.js').Summary} node */
export async function agent({ id, query }, node) {
  /** @type {Agent} */
  const a = await get(`/v1/admin/console/agents/${id}`);
  const [tree, decided] = await Promise.all([family(a.id, query.from), decisions(a, query.below)]);
  const { mandate: m, budget } = a;
  return [
    heading(h('span.row', {}, h('bdi', {}, a.name), pill(a.status)),
      [`Level ${a.passport.level} of 3, issued by ${a.issuer ? `node ${brief(a.issuer)}` : 'this node'}. Status as of `, ago(a.as_of), '.'],
      h('a.button', { href: to('journal', { agent: a.id }) }, 'Journal'), controls(a)),
    a.reason && !(a.alarm && a.reason.includes(a.alarm)) && notice(a.status === 'revoked' ? 'bad' : 'warn', sentence(a.reason)),
    a.alarm && notice('bad', h('strong', {}, 'Drift alarm. '), sentence(a.alarm), ` Every action goes to a person. It clears on ${m?.alarm_clears_on}.`),
    m && budget && figures(a, m, budget),
    h('div.columns', {},
      h('div.stack', {},
        m ? [card('Harm over time', harmChart(m.periods, Number(m.budget), m.terms)), prices(m)]
          : card('', empty('No mandate is in force', 'A mandate caps what the agent can lose. To draft one: ', code('surety mandate propose AGENT')))),
      h('div.stack', {}, passport(a, node), tree)),
    decided,
  ];
}
