// Where the reader is. All of it stands in the URL's fragment, so Back and bookmarks work.
import { search } from './api.js';

/** @typedef {{screen: string, id: string, query: Record<string, string>}} Place */

/** @returns {Place} */
export function here() {
  const url = new URL(`place:${location.hash.slice(1)}`);
  const [, screen, id] = url.pathname.split('/');
  return { screen: screen || 'approvals', id: id ?? '', query: Object.fromEntries(url.searchParams) };
}

/** Returns the link to a screen. @param {string} path @param {import('./api.js').Query} [query] */
export const to = (path, query = {}) => `#/${path}${search(query)}`;

/** Returns the link to this place, with some of its query changed. @param {import('./api.js').Query} changes */
export function nearby(changes) {
  const { screen, id, query } = here();
  return to(id ? `${screen}/${id}` : screen, { ...query, ...changes });
}

/** Has the screen drawn again now. */
export const refresh = () => dispatchEvent(new Event('refresh'));
