// Figures and times, as people read them.

/** @type {[number, string][]} */
const UNITS = [[86400, 'd'], [3600, 'h'], [60, 'min'], [1, 's']];

const figures = new Intl.NumberFormat('en', { maximumFractionDigits: 2 });
const cents = new Intl.NumberFormat('en', { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const small = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });
const moments = new Intl.DateTimeFormat('en-GB', { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit' });
const days = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium' });

/** @param {number | string} n */
export const figure = (n) => (Math.abs(Number(n)) < 0.1 ? small : figures).format(Number(n));

/** Gives a sum with its cents, unless it has none or is large. @param {number | string} amount */
export function sum(amount) {
  const n = Number(amount);
  if (n >= 10_000) return figure(Math.floor(n));
  return Number.isInteger(n) || n < 0.1 ? figure(n) : cents.format(n);
}

/** The node stops counting some things at a hundred. @param {number} n */
export const tally = (n) => (n > 99 ? '99+' : figure(n));

/** @param {number | string} amount @param {string} currency */
export const money = (amount, currency) => `${sum(amount)} ${currency}`.trim();

/** @param {number} share */
export const percent = (share) => `${figure(Math.round(share * 1000) / 10)}%`;

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${figure(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {number} seconds */
export function span(seconds) {
  const [size, unit] = UNITS.find(([size]) => seconds >= size) ?? [1, 's'];
  return `${Math.max(0, Math.floor(seconds / size))} ${unit}`;
}

/** @param {string} time @param {number} [now] */
export const age = (time, now = Date.now()) => (now - Date.parse(time)) / 1000;

/** @param {string} time */
export const moment = (time) => moments.format(new Date(time));

/** @param {string} time */
export const day = (time) => days.format(new Date(time)).replaceAll(' ', '\u00a0');

/** Shortens an SCID. They all begin alike. @param {string} id */
export const brief = (id) => `…${id.slice(-8)}`;

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, '.');
