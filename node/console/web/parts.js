// The pieces that screens are made of.
import { age, brief, figure, moment, sentence, span } from './format.js';
import { here, nearby, to } from './place.js';
import { h } from './view.js';

/** @import {Child, Children} from './view.js' */
/** @typedef {'good' | 'warn' | 'bad' | 'info' | ''} Tone */
/** @typedef {{id: string, name: string, issuer?: string}} Caller */

/** The rows of one page of a list. */
export const PAGE = 25;

/** @type {[Tone, string[]][]} */
const TONES = [
  ['good', ['good', 'allowed', 'approved', 'alone', 'ok', 'served', 'cleared', 'proven', 'done']],
  ['warn', ['suspended', 'stale', 'unknown', 'held', 'changed', 'new', 'faded', 'paused', 'watched', 'restricted', 'pay', 'delete', 'execute']],
  ['bad', ['revoked', 'forked', 'refused', 'denied', 'failed', 'raised', 'alarm', 'hidden', 'frozen', 'contradicted', 'quarantined', 'ended']],
  ['info', ['running', 'send', 'write']],
];

/** @param {string} word @returns {Tone} */
export const toneOf = (word) => TONES.find(([, words]) => words.includes(word))?.[0] ?? '';

/** @param {string} word @param {Tone} [tone] */
export const pill = (word, tone = toneOf(word)) => h(`span.pill.${tone}`, {}, word.replaceAll('_', ' '));

/** @param {Children} text */
export const muted = (...text) => h('p.muted', {}, text);

/** @param {string} text */
export const code = (text) => h('code', {}, text);

/** Makes a sentence of the node's words, with what stands in backticks as code. @param {string} text */
export const prose = (text) => sentence(text).split(/`([^`]+)`/).map((part, i) => (i % 2 ? code(part) : part));

/** @param {Children} items */
export const row = (...items) => h('div.row', {}, items);

/** @param {Child} left @param {Child} right */
export const spread = (left, right) => h('div.row.spread', {}, left, right);

/** @param {Tone} tone @param {Children} text */
export const notice = (tone, ...text) => h(`p.notice.${tone}`, {}, text);

/** @param {string} label @param {() => unknown} onclick @param {string} [look] */
export const button = (label, onclick, look = '') => h(`button.${look}`, { type: 'button', key: label, onclick }, label);

/** @param {Child} title @param {Child} about @param {Children} actions */
export function heading(title, about, ...actions) {
  return h('header.heading.row.spread', {}, h('div', {}, h('h1', {}, title), h('p', {}, about)), row(actions));
}

/** @param {string} title @param {Children} content */
export const card = (title, ...content) => h('section.card', { key: title }, title && h('h2', {}, title), content);

/** @param {string} title @param {Children} next what to do about it */
export const empty = (title, ...next) => h('div.empty', {}, h('h3', {}, title), muted(next));

/** @param {string} label @param {string} value @param {{tone?: Tone, href?: string, more?: Child}} [options] */
export function tile(label, value, { tone = '', href, more } = {}) {
  return h(`${href ? 'a' : 'div'}.card.tile.${tone}`, { href }, h('span.muted', {}, label), h('strong', {}, value), more);
}

/** @param {Record<string, Child>} pairs */
export function facts(pairs) {
  return h('dl.facts', {}, Object.entries(pairs).map(([name, value]) => value && [h('dt', {}, name), h('dd', {}, value)]));
}

/** @param {string} label @param {number} share @param {Tone} tone */
export const bar = (label, share, tone) => h(`progress.${tone}`, { 'aria-label': label, value: share || 0 });

/** @param {string | undefined} time @param {number} [now] */
export function ago(time, now) {
  return time ? h('time', { datetime: time, title: moment(time) }, `${span(age(time, now))} ago`) : 'never';
}

/** Links to an agent. Another node's is always shown with its issuer. @param {Caller} caller */
export function agentLink({ id, name, issuer }) {
  return [h('a', { href: to(`agents/${id}`) }, h('bdi', {}, name || brief(id))), issuer && h('span.muted', {}, ` of ${brief(issuer)}`)];
}

/** @param {Record<string, Caller>} callers @param {string} [ref] */
export const callerOf = (callers, ref) => ref && (Object.hasOwn(callers, ref) ? agentLink(callers[ref]) : code(ref));

/**
 * Each column is a title and what it shows of a row. On a phone, a row becomes a list.
 * @template T
 * @param {T[]} rows
 * @param {(row: T) => string | number} key
 * @param {Record<string, (row: T) => Child>} columns
 */
export function table(rows, key, columns) {
  const cells = Object.entries(columns);
  return h('table', {},
    h('thead', {}, h('tr', {}, cells.map(([title]) => h('th', { scope: 'col' }, title)))),
    h('tbody', {}, rows.map((r) => h('tr', { key: key(r) }, cells.map(([title, show]) => h('td', { 'data-label': title }, h('div', {}, show(r))))))));
}

/**
 * Pages a list that goes by a cursor in the query.
 * @param {string} name of the cursor
 * @param {string | number | undefined} next
 * @param {string} [note]
 */
export function pager(name, next, note = '') {
  const onclick = (/** @type {{target: Element}} */ event) => event.target.closest('section, main')?.scrollIntoView();
  const first = here().query[name] && h('a.button', { key: 'first', href: nearby({ [name]: '' }), onclick }, 'First page');
  const onward = Boolean(next) && h('a.button', { key: 'next', href: nearby({ [name]: next }), onclick }, 'Next page');
  return (first || onward) && h('nav.row.spread', { 'aria-label': 'Pages' }, muted(note), row(first, onward));
}

/** Pages a list that goes by position. @param {string} name @param {number} shown @param {number} total */
export function counter(name, shown, total) {
  const from = Math.min(Number(here().query[name]) || 0, total - shown);
  return pager(name, from + shown < total ? from + shown : 0, `${figure(from + 1)} to ${figure(from + shown)} of ${figure(total)}`);
}

/**
 * Pages a list that the node gives whole, since it has a fixed limit.
 * @template T
 * @param {T[]} list
 * @param {string} [name]
 * @returns {[T[], Child]}
 */
export function paged(list, name = 'from') {
  const from = Math.min(Number(here().query[name]) || 0, Math.max(list.length - 1, 0));
  const page = list.slice(from, from + PAGE);
  return [page, counter(name, page.length, list.length)];
}

/** A form that puts its fields in the query, and so starts from the first page. @param {Record<string, string>} fields labels by name */
export function finder(fields) {
  const { screen, query } = here();
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = to(screen, Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, String(value).trim()])));
  };
  const inputs = Object.entries(fields).map(([name, label]) =>
    h('input', { type: 'search', name, value: query[name] ?? '', placeholder: label, 'aria-label': label, autocomplete: 'off' }));
  return h('form.row', { role: 'search', onsubmit }, inputs, h('button', {}, 'Search'));
}
