import { get } from '../api.js';
import { age, brief, figure, sentence, span } from '../format.js';
import { ago, card, code, counter, empty, facts, heading, muted, pill, table, tile, toneOf } from '../parts.js';
import { h } from '../view.js';

/** @typedef {{id: string, name?: string, connected: boolean, entries: number, status: string, reason?: string, as_of?: string}} Peer */
/** @typedef {{presence: {peers: number, addrs: string[], reachability: string}, peers: Peer[], total: number, now: string, max_age_seconds: number}} Network */

const LABELLED = 14; // with more peers, only the table names them

/** @param {Peer} peer */
const nameOf = (peer) => peer.name || brief(peer.id);

/** Puts the peers around this node, in order of id, so that each keeps its place. @param {Network} net @param {string} self */
function graph({ peers, now, max_age_seconds: maxAge }, self) {
  const roomy = peers.length <= LABELLED;
  const r = roomy ? 15 : 9;
  const placed = peers.toSorted((a, b) => a.id.localeCompare(b.id)).map((peer, i) => {
    const angle = 2 * Math.PI * (i / peers.length - 0.2);
    const reach = peer.connected ? 31 : 38;
    return { peer, above: Math.sin(angle) < -0.5, x: `${50 + reach * Math.cos(angle)}%`, y: `${50 + reach * Math.sin(angle)}%` };
  });
  /** @param {typeof placed[number]} spot */
  const dot = ({ peer, above, x, y }) => {
    const old = peer.as_of ? age(peer.as_of, Date.parse(now)) : Infinity;
    const heard = peer.as_of ? `${span(old)} ago` : 'never';
    const label = above ? -r - 24 : r + 18; // on the side away from its line
    return h(`svg.${toneOf(peer.status)}`, { key: peer.id, x, y },
      h('title', {}, `${nameOf(peer)}: ${peer.status}, ${heard}`),
      h('circle.dial', { r }),
      h('circle.fresh', { r, pathLength: 1, 'stroke-dasharray': `${Math.max(0, 1 - old / maxAge)} 1` }),
      h('circle.core', { r: r / 3 }),
      roomy && [h('text.name', { y: label }, nameOf(peer).slice(0, 18)), h('text', { y: label + 15 }, peer.status === 'good' ? heard : `${peer.status}, ${heard}`)]);
  };
  return h('svg.graph', { height: 460, role: 'img', 'aria-label': 'This node and its peers. The table has the same facts.' },
    placed.map(({ peer, x, y }) => h(`line.${peer.connected ? '' : 'far'}`, { key: peer.id, x1: '50%', y1: '50%', x2: x, y2: y })),
    placed.map(dot),
    h('svg', { x: '50%', y: '50%' }, h('circle.self', { r: 17 }), h('text.name', { y: 42 }, self.slice(0, 18))));
}

/** @type {import('../frame.js').Screen} */
export const network = {
  title: 'Network',
  icon: 'M9.5 3h5v5h-5zM3 16h5v5H3zM16 16h5v5h-5zM12 8v4M5.5 16v-4h13v4',
  async show({ query }, node) {
    /** @type {Network} */
    const net = await get('/v1/admin/console/network', query);
    const { presence, peers, total } = net;
    const top = heading('Network', `A peer’s word is as fresh as its newest signed head. After ${span(net.max_age_seconds)} it is stale here.`);
    const joining = presence.addrs.length > 0 && card('To join this node', facts({ '--join': presence.addrs.map((addr) => h('p', {}, code(addr))) }));
    if (total === 0) {
      return [top, card('', empty('This node knows no other', 'It contacts nobody until you run ', code('surety node --join ADDR'), ', or another node joins it.')), joining];
    }
    return [
      top,
      h('div.tiles', {}, tile('Connected', figure(presence.peers)), tile('Feeds held', figure(total)), tile('Reachability', presence.reachability)),
      card('', graph(net, node.name || 'This node'),
        muted('A solid line is a connection. A dashed one is a feed that is held without one. Each ring empties as its feed grows stale.')),
      card('',
        table(peers, (p) => p.id, {
          Node: (p) => [h('bdi', {}, nameOf(p)), p.name && muted(brief(p.id))],
          Status: (p) => [pill(p.status), p.reason && muted(sentence(p.reason))],
          'Newest head': (p) => ago(p.as_of, Date.parse(net.now)),
          Link: (p) => (p.connected ? 'Connected' : 'Not connected'),
          'Feed entries': (p) => figure(p.entries),
        }),
        counter('from', peers.length, total)),
      joining,
    ];
  },
};
