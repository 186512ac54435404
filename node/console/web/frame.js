// What surrounds every screen, and what stands in their place until a browser is signed in.
import { act } from './act.js';
import { signOut } from './api.js';
import { brief, tally } from './format.js';
import { button, code, muted, notice, pill, prose } from './parts.js';
import { to } from './place.js';
import { h } from './view.js';

/** @import {Child} from './view.js' */
/**
 * @typedef {object} Summary
 * @property {string} id
 * @property {string} url
 * @property {string} [name]
 * @property {boolean} [on_demand]
 * @property {string} [hold]
 * @property {number} approvals
 * @property {number} tools
 * @property {number} alarms
 * @property {number} peers
 */
/**
 * @typedef {object} Screen
 * @property {string} title
 * @property {string} icon a path, 24 by 24
 * @property {(place: import('./place.js').Place, node: Summary) => Promise<Child>} show
 * @property {(node: Summary) => number} [waiting] how many things there need the operator
 * @property {number} [pace] milliseconds between two updates
 */

const brand = () => h('div.brand', {}, h('img', { src: 'icon.svg', alt: '', width: 28, height: 28 }), 'Surety');

/** @param {string} name @param {Screen} screen @param {boolean} current @param {Summary} [node] */
function tab(name, { title, icon, waiting }, current, node) {
  const number = (node && waiting?.(node)) ?? 0;
  return h('a', { href: to(name), 'aria-current': current && 'page' },
    h('svg.icon', { viewBox: '0 0 24 24', 'aria-hidden': true }, h('path', { d: icon })),
    title,
    number > 0 && pill(tally(number), 'warn'));
}

/**
 * @param {Record<string, Screen>} screens
 * @param {string} current
 * @param {{node?: Summary, live: boolean, content: Child}} state
 */
export function frame(screens, current, { node, live, content }) {
  return [
    button('Skip to the content', () => document.querySelector('main')?.focus(), 'skip'),
    h('aside.side', {}, h('div', {},
      brand(),
      h('nav', { 'aria-label': 'Screens' }, Object.entries(screens).map(([name, screen]) => tab(name, screen, name === current, node))),
      h('footer', {},
        node && h('strong', { title: node.id }, node.name || (node.on_demand ? 'This machine' : `Node ${brief(node.id)}`)),
        h(`span.muted.pulse.${live ? 'good' : 'bad'}`, {}, live ? 'Live' : 'No answer'),
        button('Sign out', () => act(signOut(), () => 'Signed out.'), 'quiet')))),
    h('main', { tabindex: -1, key: current },
      !live && notice('bad', 'The node does not answer, so what you see may be out of date. Trying again.'),
      node?.hold && notice('bad', prose(node.hold)),
      content),
  ];
}

/** @param {string} why */
export function signedOut(why) {
  return h('main.card.welcome', {},
    brand(),
    h('h1', {}, 'Sign in from your terminal'),
    why && notice('warn', why),
    h('p', {}, 'This command opens the console with a link that works once:'),
    h('pre', {}, 'surety console'),
    muted('Give it the same ', code('--dir'), ' as your node or your gates, if they have one.'));
}
