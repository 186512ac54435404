// What stands between a click and a change at the node.
import { sentence } from './format.js';
import { button, row } from './parts.js';
import { refresh } from './place.js';
import { draw, h } from './view.js';

const TOAST_MS = 6000;
const SETTLE_MS = 700;

let toastTimer = 0;

/** @param {string} text @param {import('./parts.js').Tone} [tone] */
export function toast(text, tone = '') {
  const box = /** @type {Element} */ (document.getElementById('toast'));
  draw(box, h(`p.${tone}`, {}, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => draw(box), TOAST_MS);
}

/**
 * Says how a request ended, and shows its effect.
 * @template T
 * @param {Promise<T>} request
 * @param {(answer: T) => string} done
 */
export async function act(request, done) {
  try {
    toast(done(await request));
  } catch (error) {
    toast(sentence(/** @type {Error} */ (error).message), 'bad');
  }
  refresh();
}

/**
 * Asks before a step. It gives what was typed in the field, or null if the person backs out.
 * @param {object} question
 * @param {string} question.title
 * @param {string} question.text
 * @param {string} question.verb
 * @param {boolean} [question.danger]
 * @param {{label: string, props: import('./view.js').Props}} [question.field]
 * @param {string} [question.word] must be typed, for a step that cannot be undone
 * @returns {Promise<string | null>}
 */
export function ask({ title, text, verb, danger, field, word }) {
  const dialog = document.body.appendChild(document.createElement('dialog'));
  dialog.ariaLabel = title;
  return new Promise((resolve) => {
    /** @param {SubmitEvent & {target: HTMLFormElement}} event */
    const onsubmit = (event) => {
      event.preventDefault();
      resolve(String(new FormData(event.target).get('answer') ?? ''));
      dialog.close();
    };
    dialog.onclose = () => {
      resolve(null);
      dialog.remove();
    };
    draw(dialog, h('form.card', { onsubmit },
      h('h2', {}, title),
      h('p', {}, text),
      field && h('label', {}, field.label, h('input', { name: 'answer', autocomplete: 'off', ...field.props })),
      word && h('label', {}, `Type “${word}” to confirm`, h('input', { name: 'word', required: true, pattern: word, autocomplete: 'off', autocapitalize: 'off' })),
      row(button('Cancel', () => dialog.close()), h(`button.primary.${danger ? 'danger' : ''}`, {}, verb))));
    dialog.showModal();
  });
}

/** Keeps a click that was meant for one thing from landing on what a live update has just put in its place. */
export class Steady {
  #shown = '';
  #moved = -Infinity;

  /** Notes what is shown, in order. More at the end moves nothing. @param {string[]} ids */
  show(ids) {
    const shown = ids.join(' ');
    if (!shown.startsWith(this.#shown)) this.#moved = performance.now();
    this.#shown = shown;
  }

  /** @param {() => unknown} step */
  guard(step) {
    return () => (performance.now() - this.#moved > SETTLE_MS ? step() : toast('This has just changed. Look again, then decide.'));
  }
}
