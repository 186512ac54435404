import { get } from '../api.js';
import { brief, money, sentence, sum, tally } from '../format.js';
import { agentLink, card, code, empty, finder, heading, muted, notice, pager, pill, row, table } from '../parts.js';
import { to } from '../place.js';
import { h } from '../view.js';
import { agent, budgetBar } from './agent.js';

/** @import {Row} from './agent.js' */

/** @param {Record<string, string>} query */
function nobody(query) {
  if (query.alarms) return empty('No alarm stands');
  if (query.name) return empty('No agent found', 'Give the start of a name, or the whole id of another node’s agent.');
  return empty('No agent is registered here', 'To give one a passport: ', code('surety agent register NAME'));
}

/** @type {import('../frame.js').Screen} */
export const agents = {
  title: 'Agents',
  icon: 'M5 8h14v11H5zM12 8V4M9.5 13v1M14.5 13v1M2 12v3M22 12v3',
  waiting: (node) => node.alarms,
  pace: 2000,
  async show(place, node) {
    if (place.id) return agent(place, node);
    const { query } = place;
    /** @type {{agents: Row[], next?: string}} */
    const page = await get('/v1/admin/console/agents', query);
    return [
      heading('Agents', query.alarms ? 'Those whose drift alarm stands at this gateway.' : 'Those registered at this node, with this period’s harm budget.',
        query.alarms && h('a.button', { href: to('agents') }, 'All agents')),
      !query.alarms && node.alarms > 0 && notice('bad', h('a', { href: to('agents', { alarms: true }) }, node.alarms === 1 ? '1 agent' : `${tally(node.alarms)} agents`), ' with a drift alarm.'),
      finder({ name: 'Name, id or DID' }),
      card('',
        page.agents.length === 0 ? nobody(query) : table(page.agents, (a) => a.id, {
          Agent: (a) => [agentLink(a), muted(brief(a.id))],
          Status: (a) => [row(pill(a.status), a.alarm && pill('alarm')), a.alarm && muted(sentence(a.alarm))],
          'Budget left': ({ budget: b }) => (b ? [`${sum(b.left)} of ${money(b.total, b.currency)}`, budgetBar(b)] : muted('No mandate')),
          'Known harm': ({ budget: b }) => b && money(b.harm, b.currency),
        }),
        pager('after', page.next)),
    ];
  },
};
