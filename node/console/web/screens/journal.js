import { act, toast } from '../act.js';
import { get } from '../api.js';
import { figure, moment } from '../format.js';
import { button, callerOf, card, code, empty, finder, heading, muted, pager, pill, prose, row, table } from '../parts.js';
import { refresh } from '../place.js';
import { h } from '../view.js';

/**
 * @typedef {object} Entry
 * @property {number} n
 * @property {string} time
 * @property {string} event
 * @property {string} [server]
 * @property {string} [tool]
 * @property {string} [caller]
 * @property {string} [decision]
 * @property {string} [outcome]
 * @property {string} [reason]
 * @property {string[]} [flags]
 */
/** @typedef {{entries: Entry[], size: number, next?: number, callers: Record<string, import('../parts.js').Caller>}} Stretch */

const PAGE = 50;

/**
 * The search so far. The node reads a bounded stretch for each request, so a long search takes many.
 * @type {{asked: string, stretch?: Stretch}}
 */
let found = { asked: '' };

/** @param {Stretch} newer @param {Stretch} older @returns {Stretch} */
function join(newer, older) {
  const all = [...newer.entries, ...older.entries];
  const entries = all.slice(0, PAGE);
  const callers = Object.fromEntries(Object.entries({ ...older.callers, ...newer.callers }).filter(([ref]) => entries.some((e) => e.caller === ref)));
  return { entries, callers, size: newer.size, next: all.length > PAGE ? entries[PAGE - 1].n : older.next };
}

/** @param {Stretch} stretch */
const unfinished = (stretch) => stretch.entries.length < PAGE && Boolean(stretch.next);

/** Takes a search one step on: further back until its page is full, and then up to what is new. @param {Record<string, string>} query */
async function advance(query) {
  /** @param {{before?: number, after?: number}} bounds @returns {Promise<Stretch>} */
  const read = (bounds) => get('/v1/admin/journal/search', { ...query, ...bounds, limit: PAGE });
  const asked = JSON.stringify(query);
  let stretch = found.asked === asked ? found.stretch : undefined;
  if (!stretch) {
    stretch = await read({});
  } else if (unfinished(stretch)) {
    stretch = join(stretch, await read({ before: stretch.next }));
  } else if (!query.before) {
    const newer = await read({ after: stretch.size });
    stretch = newer.next ? newer : join(newer, stretch);
  }
  found = { asked, stretch };
  return stretch;
}

/** What was decided of an entry's call, and what came of it. @param {Entry} e */
export function verdicts(e) {
  return [e.decision && pill(e.decision), e.outcome && (e.outcome !== 'ok' || !e.decision) && pill(e.outcome), e.flags && pill('flagged', 'bad')];
}

async function verify() {
  toast('Checking every entry…');
  const checked = get('/v1/admin/journal/verify').then((verdict) => {
    if (!verdict.ok) throw new Error(`the journal does not verify: ${verdict.detail}`);
  });
  await act(checked, () => 'The journal verifies.');
}

/** @type {import('../frame.js').Screen} */
export const journal = {
  title: 'Journal',
  icon: 'M6 3h13v18H6zM10 8h5M10 12h5M4 7h3M4 12h3M4 17h3',
  async show({ query }) {
    const stretch = await advance(query);
    const { entries, callers, size, next } = stretch;
    if (unfinished(stretch)) setTimeout(refresh);
    return [
      heading('Journal', `Every call, approval and outcome, without their content. Entries so far: ${figure(size)}.`, button('Verify', verify)),
      finder({ q: 'Tool, server, verdict, reason or date', agent: 'Agent’s name or id' }),
      card('',
        entries.length > 0 && table(entries, (e) => e.n, {
          Entry: (e) => h('span.muted.number', {}, figure(e.n)),
          Time: (e) => h('time', { datetime: e.time, title: e.time }, moment(e.time)),
          What: (e) => h('div.what', {}, e.tool && code(e.tool), muted(e.event, e.server && ` at ${e.server}`)),
          Agent: (e) => callerOf(callers, e.caller),
          Verdict: (e) => (e.decision || e.outcome || e.flags) && row(verdicts(e)),
          Why: (e) => (e.reason && prose(e.reason)) || e.flags?.join(', '),
        }),
        unfinished(stretch)
          ? muted(`Searching back from entry ${figure(next ?? 0)}…`)
          : [entries.length === 0 && empty('No entry found', 'An entry must have every word.'), pager('before', next)]),
    ];
  },
};
