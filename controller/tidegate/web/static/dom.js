// Makes elements, and updates the page in place. Strings only ever become text nodes and attribute values.

const SVG = new Set(["svg", "path", "line"]);
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

/** An element, from "tag.class.class", its attributes if any, and its children. Empty children are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG.has(tag) ? document.createElementNS(SVG_NAMESPACE, tag) : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) set(element, name, value);
  }
  element.append(...present(children));
  return element;
}

/** Give a parent these children, keeping the elements that are there, so that scrolling and selection stay. */
export function show(parent, ...children) {
  const nodes = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  update(parent, nodes);
}

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function set(element, name, value) {
  if (name === "style") element.style.cssText = value; // the page's security policy forbids the attribute
  else element.setAttribute(name, value);
}

function update(parent, wanted) {
  wanted.forEach((next, index) => {
    const old = parent.childNodes[index];
    if (old) change(old, next);
    else parent.append(next);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

/** Make a node like the next one, or replace it if they differ in kind. */
function change(old, next) {
  if (old.isEqualNode(next)) return;
  if (old.nodeName !== next.nodeName) {
    old.replaceWith(next);
  } else if (old instanceof Text) {
    old.data = next.data;
  } else {
    copyAttributes(old, next);
    update(old, [...next.childNodes]);
  }
}

function copyAttributes(old, next) {
  for (const name of old.getAttributeNames()) {
    if (!next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) !== value) set(old, name, value);
  }
}
