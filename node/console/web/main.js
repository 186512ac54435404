// Signs in, and keeps the current screen up to date.
import { Refusal, get, hasSession, signIn } from './api.js';
import { sentence } from './format.js';
import { frame, signedOut } from './frame.js';
import { card, empty } from './parts.js';
import { here, to } from './place.js';
import { agents } from './screens/agents.js';
import { approvals } from './screens/approvals.js';
import { directory } from './screens/directory.js';
import { experience } from './screens/experience.js';
import { jobs } from './screens/jobs.js';
import { journal } from './screens/journal.js';
import { network } from './screens/network.js';
import { tools } from './screens/tools.js';
import { draw, h } from './view.js';

const PACE_MS = 1000;
const HIDDEN_PACE_MS = 3000;

/** @type {Record<string, import('./frame.js').Screen>} */
const screens = { approvals, agents, tools, jobs, journal, network, directory, experience };
const app = /** @type {Element} */ (document.getElementById('app'));

/** @type {Parameters<typeof frame>[2]} */
const state = { live: true, content: null };
let shown = ''; // the path whose content is drawn
let turn = 0;
let timer = 0;

/** @param {unknown} error @param {number} status */
const is = (error, status) => error instanceof Refusal && error.status === status;

/** @param {string} why */
function leave(why) {
  turn++;
  clearTimeout(timer);
  document.title = 'Sign in · Surety';
  draw(app, signedOut(why));
}

async function update() {
  if (!hasSession()) return leave('');
  clearTimeout(timer);
  const mine = ++turn;
  const place = here();
  const name = Object.hasOwn(screens, place.screen) ? place.screen : 'approvals';
  const path = `${name}/${place.id}`;
  const next = { ...state, live: true, content: path === shown ? state.content : null };
  try {
    const node = (next.node = await get('/v1/admin/console/summary'));
    // A tab in the background keeps only the count in its title fresh.
    if (!document.hidden || path !== shown) next.content = await screens[name].show(place, node);
  } catch (error) {
    if (mine !== turn) return;
    if (is(error, 401)) return leave('Your session has ended.');
    if (error instanceof Refusal && !is(error, 502)) {
      next.content = card('', empty(sentence(error.message), h('a', { href: to(name) }, `Back to ${screens[name].title}`)));
    } else {
      next.live = false;
      console.warn(error);
    }
  }
  if (mine !== turn) return;
  draw(app, frame(screens, name, Object.assign(state, next)));
  document.title = `${state.node?.approvals ? `(${state.node.approvals}) ` : ''}${screens[name].title} · Surety`;
  if (shown && shown !== path) {
    scrollTo(0, 0);
    document.querySelector('main')?.focus({ preventScroll: true });
  }
  shown = path;
  timer = setTimeout(update, document.hidden ? HIDDEN_PACE_MS : (screens[name].pace ?? PACE_MS));
}

async function arrive() {
  const code = new URLSearchParams(location.hash.slice(1)).get('code');
  if (code) {
    history.replaceState(null, '', to('approvals'));
    try {
      await signIn(code);
    } catch (error) {
      if (!hasSession()) return leave(/** @type {Error} */ (error).message);
    }
  }
  await update();
}

addEventListener('hashchange', arrive);
addEventListener('refresh', update);
addEventListener('storage', update);
document.addEventListener('visibilitychange', update);
await arrive();
