import { get } from '../api.js';
import { brief, count, figure, percent, sentence } from '../format.js';
import { PAGE, ago, card, code, empty, finder, heading, muted, pager, pill, row, table } from '../parts.js';
import { h } from '../view.js';

/** @typedef {{mean: number, lower: number, upper: number}} Interval */
/**
 * @typedef {object} Lesson
 * @property {string} id
 * @property {string} field
 * @property {string} [category]
 * @property {{technique: string, tier?: string, text?: string}} recipe
 * @property {string} status
 * @property {Interval} [effect]
 * @property {Interval} [effect_of_advice]
 * @property {number} trials
 * @property {number} treated
 * @property {number} controls
 * @property {number} uncontrolled_reports
 * @property {{peer: string}} [source]
 * @property {string} [offer]
 */
/** @typedef {{accepted: number, rejected: number, audited?: string, sampled: number, controlled: number, doubt?: string, lie?: string}} Checked */
/** @typedef {{id: string, name?: string, standing: number, verified: Checked}} Peer */

/** @param {Lesson} lesson */
function saving({ effect, effect_of_advice: advised }) {
  const i = effect ?? advised;
  return i ? [h('strong', {}, percent(i.mean)), muted(`${percent(Math.max(-1, i.lower))} to ${percent(Math.min(1, i.upper))}`)] : muted('Not measured');
}

/** @param {Lesson} l */
function evidence(l) {
  return [
    count(l.trials, 'trial'),
    l.treated + l.controls > 0 && muted(`${figure(l.treated)} advised, ${count(l.controls, 'control')}`),
    l.uncontrolled_reports > 0 && muted(`${count(l.uncontrolled_reports, 'report')} with no control`),
  ];
}

/** @param {{peers: Peer[], next?: string}} page */
function sharers({ peers, next }) {
  return peers.length > 0 && card('Peers that share',
    table(peers, (p) => p.id, {
      Node: (p) => [h('bdi', {}, p.name || 'Unnamed'), muted(brief(p.id))],
      Standing: (p) => [figure(p.standing), p.verified.lie && h('p.caution', {}, sentence(p.verified.lie))],
      'Trials here': ({ verified: v }) => `${v.accepted} accepted, ${v.rejected} rejected`,
      Audit: ({ verified: v }) => (v.audited ? [`${v.controlled} of ${v.sampled} controlled, `, ago(v.audited), v.doubt && muted(sentence(v.doubt))] : muted('Not audited')),
    }),
    pager('peers_after', next));
}

/** @type {import('../frame.js').Screen} */
export const experience = {
  title: 'Experience',
  icon: 'M12 6c-2-1.5-5-2-9-2v14c4 0 7 .5 9 2 2-1.5 5-2 9-2V4c-4 0-7 .5-9 2zM12 6v14',
  pace: 5000,
  async show({ query }) {
    /** @type {[{lessons: Lesson[], next?: string}, {peers: Peer[], next?: string}]} */
    const [{ lessons, next }, peers] = await Promise.all([
      get('/v1/experience', { field: query.field, after: query.after, limit: PAGE }),
      get('/v1/experience/peers', { after: query.peers_after, limit: PAGE }),
    ]);
    return [
      heading('Experience', 'Changes to agents, and the share of a task’s cost that each saved. Only a controlled trial proves one.'),
      finder({ field: 'A pack’s name' }),
      card('',
        lessons.length === 0 ? empty('No recipe found', 'To try one on an agent: ', code('surety trial')) : table(lessons, (l) => l.id, {
          Recipe: ({ recipe: r }) => [h('strong', {}, r.technique, r.tier && `: ${r.tier}`), r.text && muted(r.text)],
          For: (l) => [l.field, l.category && muted(l.category)],
          Status: (l) => [row(pill(l.status), l.offer && pill('shared', 'info')), l.source && muted(`from ${brief(l.source.peer)}`)],
          Saves: saving,
          Evidence: evidence,
        }),
        pager('after', next)),
      sharers(peers),
    ];
  },
};
