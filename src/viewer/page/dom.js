// Agents and programs choose most of what the page shows, so it is only ever set as text.

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} [parent]
 */
export const element = (selector, parent = document) => /** @type {T} */ (parent.querySelector(selector));

/** @param {string} selector of a template */
export function fromTemplate(selector) {
  const { content } = /** @type {HTMLTemplateElement} */ (element(selector));
  return document.importNode(element('*', content), true);
}

/**
 * Leaves text that is the same alone, so that a selection in it lasts and it is not announced again.
 * @param {HTMLElement} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** @param {unknown[]} parts those that are empty are left out */
export const dotted = (...parts) => parts.filter(Boolean).join(' · ');

const PASSING_MS = 15_000;

/**
 * A remark about one moment. The function gives it until it is old, and then nothing.
 * @param {string} text
 */
export function passing(text) {
  const until = performance.now() + PASSING_MS;
  return () => (performance.now() < until ? text : '');
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Gives `parent` a child for each item. Children are kept and changed, not made afresh, which would
 * take the focus and swallow a click.
 * @template T
 * @param {HTMLElement} parent
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 * @param {(item: T) => HTMLElement} create
 * @param {(child: HTMLElement, item: T) => void} [update]
 */
export function showItems(parent, items, keyOf, create, update) {
  const children = /** @type {HTMLElement[]} */ ([...parent.children]);
  const byKey = new Map(children.map((child) => [child.dataset.key, child]));
  const keys = new Set(items.map(keyOf));
  for (const child of children) if (!keys.has(child.dataset.key ?? '')) child.remove();
  let next = parent.firstElementChild;
  for (const item of items) {
    const child = byKey.get(keyOf(item)) ?? create(item);
    child.dataset.key = keyOf(item);
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
    update?.(child, item);
  }
}
