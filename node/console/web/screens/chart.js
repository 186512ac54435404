// An agent's harm by period. Across, it is drawn in per cent, so that its text keeps its size on a phone.
import { day, figure, moment, money, sum } from '../format.js';
import { table } from '../parts.js';
import { h } from '../view.js';

/** @typedef {{start: string, harm: string, booked: string, graded: number, bound?: number}} Period */

const TOP = 18;
const FLOOR = 176;
const GUTTER = 10; // per cent, for the scale
const MOST = 30;
const FEWEST_SLOTS = 7;

/** Returns a round number above another, for the top of the scale. @param {number} n */
function roundUp(n) {
  const step = 10 ** Math.floor(Math.log10(n));
  return (Math.floor(n / step) + 1) * step;
}

/** @param {Period[]} newestFirst @param {number} budget @param {{currency: string, period: number}} terms */
export function harmChart(newestFirst, budget, { currency, period }) {
  const periods = newestFirst.slice(0, MOST).reverse();
  const highest = Math.max(...periods.flatMap((p) => [Number(p.harm), Number(p.booked), p.bound ?? 0]));
  // A budget far above all else would flatten the bars.
  const ceiling = (highest > 0 && budget > 8 * highest ? roundUp(highest) : Math.max(highest, budget)) || 1;
  const slot = (100 - GUTTER) / Math.max(periods.length, FEWEST_SLOTS);
  const y = (/** @type {number} */ amount) => FLOOR - (amount / ceiling) * (FLOOR - TOP);
  const start = (/** @type {Period} */ p) => (period < 86400 ? moment : day)(p.start);

  /** @param {string} look @param {number} amount @param {string} label */
  const level = (look, amount, label) => [
    h(`line.${look}`, { x1: 0, x2: '100%', y1: y(amount), y2: y(amount) }),
    h('text', { x: 0, y: y(amount) - 5 }, label),
  ];
  /** @param {Period} p @param {number} i */
  const column = (p, i) => {
    const left = 100 - (periods.length - i - 0.18) * slot;
    /** @param {string} look @param {string} amount */
    const block = (look, amount) => h(`rect.${look}`, { x: `${left}%`, width: `${0.64 * slot}%`, y: y(Number(amount)), height: FLOOR - y(Number(amount)), rx: 2 });
    return h('g', { key: p.start },
      h('title', {}, `${start(p)}: harm ${money(p.harm, currency)}, booked ${figure(p.booked)}`),
      block('booked', p.booked),
      block('harm', p.harm),
      p.bound !== undefined && h('line.bound', { x1: `${left}%`, x2: `${left + 0.64 * slot}%`, y1: y(p.bound), y2: y(p.bound) }));
  };

  return [
    h('svg.chart', { height: FLOOR + 22, role: 'img', 'aria-label': 'Harm by period. The figures follow.' },
      level('rule', 0, ''),
      level('rule', ceiling / 2, sum(ceiling / 2)),
      periods.map(column),
      budget <= ceiling ? level('limit', budget, `Budget ${money(budget, currency)}`) : level('rule', ceiling, `${sum(ceiling)}, of a budget of ${money(budget, currency)}`),
      periods.length > 3 && h('text', { x: `${100 - periods.length * slot}%`, y: FLOOR + 18 }, start(periods[0])),
      h('text', { x: '100%', y: FLOOR + 18, 'text-anchor': 'end' }, 'This period')),
    h('p.row.legend.muted', {},
      h('span.key.info', {}, 'Known harm'),
      h('span.key.info.faint', {}, 'With the likely loss of ungraded actions'),
      h('span.key.warn', {}, 'Upper bound')),
    h('details', {}, h('summary', {}, 'Figures'), table(newestFirst.slice(0, MOST), (p) => p.start, {
      Period: start,
      Harm: (p) => figure(p.harm),
      Booked: (p) => figure(p.booked),
      Bound: (p) => p.bound !== undefined && figure(p.bound),
      Graded: (p) => figure(p.graded),
    })),
  ];
}
