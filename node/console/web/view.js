// Screens describe what they show with h, and draw brings the page up to it.
// Strings only ever become text nodes, so nobody's words can be markup.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Props */
/** @typedef {{selector: string, props: Props, children: (View | string)[]}} View */
/** @typedef {View | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */

const SVG = 'http://www.w3.org/2000/svg';
const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** @type {WeakMap<Node, {id: string, props: Props}>} */
const drawn = new WeakMap();

/**
 * Describes an element. Props are attributes, handlers such as onclick, and a key that tells siblings apart.
 * @param {string} selector a tag and its classes, like 'p.muted'
 * @param {Props} [props]
 * @param {Children} children
 * @returns {View}
 */
export function h(selector, props = {}, ...children) {
  return { selector, props, children: flatten(children) };
}

/** @param {Child} child @returns {(View | string)[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (!child && child !== 0) return [];
  return [typeof child === 'object' ? child : spellOut(String(child))];
}

/** Shows the characters that could hide or reorder text. @param {string} text */
function spellOut(text) {
  return text.replace(INVISIBLE, (c) => `<U+${c.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`);
}

/**
 * Makes an element's children match. Those that stay are kept, with their focus, selection and typing.
 * @param {Element} parent
 * @param {Children} children
 */
export function draw(parent, ...children) {
  patch(parent, flatten(children));
}

/** @param {Element} parent @param {(View | string)[]} views */
function patch(parent, views) {
  const ids = identify(views);
  const wanted = new Set(ids);
  /** @type {Map<string, Node>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const id = drawn.get(node)?.id ?? '';
    if (wanted.has(id)) kept.set(id, node);
    else node.remove();
  }
  views.forEach((view, i) => {
    const node = kept.get(ids[i]) ?? create(parent, view);
    if (typeof view !== 'string') update(/** @type {Element} */ (node), view);
    else if (node.nodeValue !== view) node.nodeValue = view;
    drawn.set(node, { id: ids[i], props: typeof view === 'string' ? {} : view.props });
    if (parent.childNodes[i] !== node) parent.insertBefore(node, parent.childNodes[i] ?? null);
  });
}

/** Names each sibling by its selector, its key and its place among its like. @param {(View | string)[]} views */
function identify(views) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return views.map((view) => {
    const kind = typeof view === 'string' ? '' : `${view.selector} ${view.props.key}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return `${seen.get(kind)} ${kind}`;
  });
}

/** @param {Element} parent @param {View | string} view @returns {Node} */
function create(parent, view) {
  if (typeof view === 'string') return document.createTextNode(view);
  const [tag, ...classes] = view.selector.split('.');
  const element = tag === 'svg' || parent.namespaceURI === SVG ? document.createElementNS(SVG, tag) : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  return element;
}

/** @param {Element} element @param {View} view */
function update(element, { props, children }) {
  patch(element, children);
  const before = drawn.get(element)?.props ?? {};
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    if (name === 'key' || value === before[name]) continue;
    if (name.startsWith('on') || name === 'value') Reflect.set(element, name, value);
    else if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
}
