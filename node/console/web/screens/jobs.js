import { act, ask } from '../act.js';
import { get, post } from '../api.js';
import { brief, figure, money, percent, sentence } from '../format.js';
import { agentLink, ago, bar, button, card, code, empty, facts, heading, muted, notice, pager, pill, row, spread } from '../parts.js';
import { h } from '../view.js';

/** @typedef {{low: number, expected: number, high: number}} Range */
/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string} agent
 * @property {string} name the agent's
 * @property {string} created
 * @property {string} state
 * @property {{cause: string, reason: string}} [pause]
 * @property {{total_rows: number, floor: number, budget?: number, price?: {currency?: string}, success?: {description?: string}}} terms
 * @property {number} rows
 * @property {number} found
 * @property {number} spent
 * @property {'gateway' | 'checked' | 'claimed'} basis
 * @property {{rate: Range, successes: Range, spend?: Range, hours?: Range}} [forecast]
 * @property {{checked: number, wrong: number}} [audit]
 */

const BASES = { gateway: 'as the gateway counted', checked: 'as an independent checker found', claimed: 'by the agent’s own word' };

/** @param {Job} job */
const nameOf = (job) => job.terms.success?.description || `Job ${brief(job.id)}`;

/** @param {Job} job @param {object} decision */
const decide = (job, decision) => act(post(`/v1/jobs/${job.id}/decision`, decision), (now) => `The job is ${now.state}.`);

/** The owner moves the bound that paused the job. @param {Job} job */
async function resume(job) {
  const spent = job.pause?.cause === 'budget';
  const field = spent
    ? { label: 'New budget, with what has been spent', props: { type: 'number', min: job.spent, step: 'any', required: true } }
    : { label: 'Pause again below this success rate, in per cent', props: { type: 'number', min: 0, max: 99, step: 'any', required: true, value: 100 * job.terms.floor } };
  const bound = await ask({ title: 'Continue this job?', text: `“${nameOf(job)}” will go on within the bound that you give.`, verb: 'Continue', field });
  if (bound !== null) await decide(job, { action: 'continue', ...(spent ? { max_spend: Number(bound) } : { min_rate: Number(bound) / 100 }) });
}

/** @param {Job} job */
async function stop(job) {
  const sure = await ask({ title: 'Stop this job?', text: `“${nameOf(job)}” will end, and cannot go on.`, verb: 'Stop', danger: true });
  if (sure !== null) await decide(job, { action: 'stop' });
}

/** @param {Range | undefined} r @param {(n: number) => string} show */
const range = (r, show) => r && r.high > 0 && [show(r.expected), show(r.low) !== show(r.high) && h('span.muted', {}, ` (${show(r.low)} to ${show(r.high)})`)];

/** @param {Job} job */
function details(job) {
  const { terms, forecast, audit } = job;
  const cash = (/** @type {number} */ amount) => money(amount, terms.price?.currency ?? '');
  return h('article.card.call', { key: job.id, 'aria-label': nameOf(job) },
    spread(row(h('h2', {}, nameOf(job)), pill(job.state)), muted('by ', agentLink({ id: job.agent, name: job.name }), ', begun ', ago(job.created))),
    job.pause && notice('warn', sentence(job.pause.reason)),
    h('div', {}, muted(`${figure(job.rows)} of ${figure(terms.total_rows)} rows`), bar('Rows done', job.rows / terms.total_rows, 'info')),
    h('div.columns', {},
      facts({
        Successes: [figure(job.found), h('span.muted', {}, ` ${BASES[job.basis]}`)],
        Rate: [range(forecast?.rate, percent), h('span.muted', {}, ` with a floor of ${percent(terms.floor)}`)],
        Spent: [cash(job.spent), Number(terms.budget) > 0 && ` of ${cash(terms.budget ?? 0)}`],
        Audit: audit && audit.checked > 0 && `${figure(audit.wrong)} wrong of ${figure(audit.checked)} checked`,
      }),
      forecast && facts({
        'Successes by the end': range(forecast.successes, (n) => figure(Math.round(n))),
        'Money by the end': range(forecast.spend, cash),
        'Hours to go': range(forecast.hours, figure),
      })),
    (job.state === 'paused' || job.state === 'running') &&
      row(job.state === 'paused' && button('Continue…', () => resume(job), 'primary'), button('Stop…', () => stop(job), 'danger')));
}

/** @type {import('../frame.js').Screen} */
export const jobs = {
  title: 'Jobs',
  icon: 'M12 3l9 5-9 5-9-5zM3 12.5l9 5 9-5M3 17l9 5 9-5',
  pace: 2000,
  async show({ query }) {
    /** @type {{jobs: Job[], next?: string}} */
    const page = await get('/v1/jobs', { after: query.after, limit: 10 });
    return [
      heading('Jobs', 'Bulk work, newest first. A job pauses when its success rate falls below its floor.'),
      page.jobs.map(details),
      page.jobs.length === 0 && card('', empty('No job yet', 'An agent begins one with ', code('POST /v1/agents/ID/jobs'))),
      pager('after', page.next),
    ];
  },
};
