// Builds elements, and updates the page in place so that scroll, focus and typed text survive.
// A string only ever becomes a text node or an attribute's value.
// A field's `fault` is no attribute: it is a message, which keeps the field's form from being sent.

const SVG = "http://www.w3.org/2000/svg";
const CALLBACKS = ["onclick", "oninput", "onchange", "onsubmit", "draw"];
const FIELD_STATE = ["value", "checked"]; // their attributes give only the first state
const SET_ELSEWHERE = ["open", "data-tried", "style"]; // by the user, faults.js and steady.js

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) => filled(document.createElementNS(SVG, tag), attributes, children);

/** A box that `draw(width)` fills once its width is known, so that text keeps its size. */
export const measured = (draw) => html("div", { class: "measured", draw });

/** Make `root` hold `children`. A child with a `data-key` keeps its element if it moves. */
export function render(root, ...children) {
  const hadFocus = root.contains(document.activeElement);
  patchChildren(root, nodesOf(children));
  for (const box of root.querySelectorAll(".measured")) {
    if (box.clientWidth > 0) patchChildren(box, nodesOf([box.draw(box.clientWidth)]));
  }
  if (hadFocus && !root.contains(document.activeElement)) root.focus({ preventScroll: true });
}

const isAbsent = (value) => value == null || value === false;
const keyOf = (node) => node.dataset?.key;

const nodesOf = (children) =>
  children
    .flat(Infinity)
    .filter((child) => !isAbsent(child))
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));

function filled(element, attributes, children) {
  for (const node of nodesOf(children)) element.append(node);
  for (const [name, value] of Object.entries(attributes)) {
    if (CALLBACKS.includes(name) || FIELD_STATE.includes(name)) element[name] = value;
    else if (name === "fault") setFault(element, value);
    else if (!isAbsent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.controlled = FIELD_STATE.filter((name) => name in attributes);
  return element;
}

function setFault(control, fault) {
  control.fault = fault || "";
  control.setCustomValidity(control.fault);
}

function patchChildren(parent, wanted) {
  const present = [...parent.childNodes];
  const keyed = new Map(present.filter(keyOf).map((node) => [keyOf(node), node]));
  const unkeyed = present.filter((node) => !keyOf(node)).values();
  const kept = wanted.map((fresh) => {
    const old = keyOf(fresh) ? keyed.get(keyOf(fresh)) : unkeyed.next().value;
    return old?.nodeName === fresh.nodeName ? patched(old, fresh) : fresh;
  });
  const staying = new Set(kept);
  for (const node of present) if (!staying.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of kept) {
    // Moving an element drops its focus, so the others move around that one.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patched(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  const state = fresh.controlled.map((name) => [name, fresh[name]]); // before its options leave
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !SET_ELSEWHERE.includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of CALLBACKS) if (old[name] || fresh[name]) old[name] = fresh[name];
  if (old.fault || fresh.fault) setFault(old, fresh.fault);
  if (!fresh.draw) patchChildren(old, [...fresh.childNodes]);
  for (const [name, value] of state) if (old[name] !== value) old[name] = value;
  return old;
}
