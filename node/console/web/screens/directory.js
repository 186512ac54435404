import { get } from '../api.js';
import { brief, count, figure } from '../format.js';
import { PAGE, ago, card, code, counter, empty, finder, heading, muted, pill, row, table } from '../parts.js';
import { h } from '../view.js';

/**
 * @typedef {object} Listing
 * @property {string} id
 * @property {boolean} [self]
 * @property {{domain: boolean, reachable: boolean, status: string, as_of?: string, standing: number}} verified
 * @property {{name?: string, url?: string, open_registration: boolean, categories: string[], packs: string[]}} claimed
 */

/** @type {import('../frame.js').Screen} */
export const directory = {
  title: 'Directory',
  icon: 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM15.5 8.5l-2 5-5 2 2-5z',
  pace: 5000,
  async show({ query }) {
    /** @type {{orchestrators: Listing[], total: number}} */
    const { orchestrators: page, total } = await get('/v1/orchestrators', { q: query.q, category: query.category, from: query.from, limit: PAGE });
    return [
      heading('Directory', 'The nodes whose signed cards this one holds. To be listed is not to be trusted.'),
      finder({ q: 'Name, URL or DID', category: 'Category' }),
      card('',
        page.length === 0 ? empty('No node found', 'Cards arrive once this node has joined others: ', code('surety node --join ADDR')) : table(page, (l) => l.id, {
          Node: (l) => [row(h('bdi', {}, l.claimed.name || 'Unnamed'), l.self && pill('this node', 'info')), muted(brief(l.id))],
          'Checked here': ({ verified: v }) => [
            row(pill(v.status), v.domain && pill('domain proven', 'good'), !v.reachable && pill('not reached', 'warn')),
            muted('Heard from ', ago(v.as_of)),
          ],
          Standing: (l) => figure(l.verified.standing),
          'It claims': ({ claimed: c }) => [
            c.url && code(c.url),
            muted([...c.categories, c.packs.length && count(c.packs.length, 'pack'), c.open_registration && 'open registration'].filter(Boolean).join(' · ')),
          ],
        }),
        counter('from', page.length, total)),
    ];
  },
};
