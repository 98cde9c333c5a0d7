// Describes elements, and patches the page to match. An element that stays keeps its focus, scroll and typed text.
// Strings only ever become text nodes or attribute values, so nothing from a message can be markup.

/**
 * @typedef {object} Special
 * @property {string | number} [key] Names the element among its siblings.
 * @property {Record<string, string | number>} [vars] CSS variables.
 * @property {(element: HTMLElement) => void} [shown] Called once, when the element is on the page.
 */

/**
 * @typedef {Special & Record<string, unknown>} Props Any other is a handler, as `onclick` is, or an attribute.
 * @typedef {{ tag: string, props: Props, children: (Shape | string)[] }} Shape
 * @typedef {Shape | string | number | false | null | undefined | Contents} Content
 * @typedef {{ [index: number]: Content, length: number }} Contents
 */

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, Shape>} */
const drawnAs = new WeakMap();

/**
 * An element. `tag` may carry classes, as in `td.number`.
 * @type {(tag: string, props?: Props | null, ...children: Content[]) => Shape}
 */
export function h(tag, props, ...children) {
  const [name = "div", ...classes] = tag.split(".");
  const className = [...classes, props?.class].filter(Boolean).join(" ");
  return { tag: name, props: { ...props, class: className || null }, children: flatten(children) };
}

/** @type {(contents: Content[]) => (Shape | string)[]} */
function flatten(contents) {
  return contents.flatMap((content) => {
    if (Array.isArray(content)) return flatten(content);
    // An absent child holds its place, so that its siblings stay the elements that they were.
    if (content === false || content === null || content === undefined) return [""];
    return [typeof content === "object" ? /** @type {Shape} */ (content) : String(content)];
  });
}

/**
 * Makes `root` hold `content`.
 * @type {(root: Element, content: Content) => void}
 */
export function render(root, content) {
  const focused = document.activeElement;
  patchChildren(root, flatten([content]));
  // Moving an element among its siblings blurs it.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** @type {(shape: Shape | string | undefined, place: number) => string} */
function identity(shape, place) {
  if (typeof shape !== "object") return `text ${place}`;
  return shape.props.key === undefined ? `${shape.tag} ${place}` : `${shape.tag}#${shape.props.key}`;
}

/** @type {(parent: Element, shapes: (Shape | string)[]) => void} */
function patchChildren(parent, shapes) {
  const present = [...parent.childNodes];
  const spare = new Map(present.map((node, place) => [identity(drawnAs.get(node), place), node]));
  const nodes = shapes.map((shape, place) => {
    const name = identity(shape, place);
    const node = spare.get(name) ?? create(parent, shape);
    spare.delete(name);
    patch(node, shape);
    return node;
  });
  const kept = new Set(nodes);
  for (const node of present) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @type {(parent: Element, shape: Shape | string) => ChildNode} */
function create(parent, shape) {
  if (typeof shape === "string") return document.createTextNode(shape);
  const isDrawing = shape.tag === "svg" || parent.namespaceURI === SVG;
  if (isDrawing) return document.createElementNS(SVG, shape.tag);
  const [element, { shown }] = [document.createElement(shape.tag), shape.props];
  if (shown) queueMicrotask(() => shown(element));
  return element;
}

/** @type {(node: ChildNode, shape: Shape | string) => void} */
function patch(node, shape) {
  if (typeof shape === "string") {
    if (node.nodeValue !== shape) node.nodeValue = shape;
    return;
  }
  const element = /** @type {HTMLElement | SVGElement} */ (node);
  const before = drawnAs.get(node)?.props ?? {};
  for (const name of Object.keys({ ...before, ...shape.props })) {
    const value = shape.props[name];
    if (value === before[name] || name === "key" || name === "shown") continue;
    if (name === "vars") {
      for (const [variable, to] of Object.entries(shape.props.vars ?? {})) {
        if (before.vars?.[variable] !== to) element.style.setProperty(`--${variable}`, String(to));
      }
    } else if (name.startsWith("on")) Reflect.set(element, name, value ?? null);
    else if (value === false || value === null || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  drawnAs.set(node, shape);
  patchChildren(element, shape.children);
}

/**
 * One of the elements that index.html declares.
 * @type {(id: "app" | "dialog" | "notice") => HTMLElement}
 */
export function fixture(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * What the field that fired an event holds.
 * @type {(event: Event) => string}
 */
export function typed(event) {
  return /** @type {HTMLInputElement} */ (event.currentTarget).value;
}
