// A box for each piece of data that the message reads. Their values live in one hidden JSON field.
import { announce, form } from "./rows.js";

const EACH = "*";
const section = document.querySelector("#examples");
const stored = form.elements.example_data;
// A value stays here when its box goes, so that it survives the rewording of a text.
const example = read(stored?.value);
let shape = {};

function read(json) {
  try {
    const value = JSON.parse(json);
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

function isObject(value) {
  return value !== null && typeof value === "object" && !Array.isArray(value);
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const part = (value, key) => (value && typeof value === "object" && Object.hasOwn(value, key) ? value[key] : undefined);
const valueAt = (path) => path.reduce(part, example);
const nameOf = (path) => ["data", ...path].join(".");

// Defined and not assigned, because a name can be anything, also `__proto__`.
function put(holder, key, value) {
  Object.defineProperty(holder, key, { value, enumerable: true, writable: true, configurable: true });
}

function set(path, value) {
  let holder = example;
  path.slice(0, -1).forEach((key, n) => {
    const isList = typeof path[n + 1] === "number";
    if (!(isList ? Array.isArray : isObject)(part(holder, key))) put(holder, key, isList ? [] : {});
    holder = holder[key];
  });
  if (value === "" && !Array.isArray(holder)) delete holder[path.at(-1)];
  else put(holder, path.at(-1), value);
  stored.value = JSON.stringify(example);
}

function box(path, words) {
  const value = valueAt(path) ?? "";
  const input = make("input", { type: "text", autocomplete: "off", dir: "auto", value: isObject(value) ? "" : [value].flat().join(", ") });
  input.dataset.path = nameOf(path);
  input.addEventListener("input", () => set(path, input.value));
  return make("label", { className: "tc-field" }, words.join(".") || section.dataset.item, input);
}

function button(label, name, onClick) {
  const element = make("button", { type: "button", className: "tc-button" }, label);
  element.dataset.path = name;
  // The second half of a double click would land on whatever has moved under the pointer.
  element.addEventListener("click", ({ detail: clicks }) => clicks > 1 || onClick());
  return element;
}

function list(path, words, itemShape) {
  const blank = () => (EACH in itemShape ? [] : Object.keys(itemShape).length ? {} : "");
  const items = () => (Array.isArray(valueAt(path)) ? valueAt(path) : [blank()]);
  const change = (changed, focused) => {
    set(path, changed);
    draw();
    [...section.querySelectorAll("[data-path]")].find(({ dataset }) => `${dataset.path}.`.startsWith(`${focused}.`))?.focus();
    announce();
  };
  const adding = `+${nameOf(path)}`;
  const rows = items().map((_item, n) => {
    const remove = button(section.dataset.removeLabel, "", () => change(items().toSpliced(n, 1), adding));
    return make("div", { className: "tc-part" }, ...boxes([...path, n], [], itemShape), remove);
  });
  const add = button(`+ ${section.dataset.addLabel}`, adding, () => change([...items(), blank()], nameOf([...path, items().length])));
  return make("fieldset", { className: "tc-stack" }, make("legend", {}, words.join(".")), ...rows, make("p", {}, add));
}

function boxes(path, words, partShape) {
  if (EACH in partShape) return [list(path, words, partShape[EACH])];
  const parts = Object.entries(partShape);
  return parts.length ? parts.flatMap(([key, inner]) => boxes([...path, key], [...words, key], inner)) : [box(path, words)];
}

function draw() {
  section.hidden = !Object.keys(shape).length;
  section.querySelector(".tc-examples").replaceChildren(...(section.hidden ? [] : boxes([], ["data"], shape)));
}

// `json` is missing while the text has a fault, and the boxes then stay as they are.
export function showExamples(json) {
  if (!section || !json || JSON.stringify(JSON.parse(json)) === JSON.stringify(shape)) return;
  const focused = section.contains(document.activeElement) && document.activeElement.dataset.path;
  shape = JSON.parse(json);
  draw();
  [...section.querySelectorAll("[data-path]")].find(({ dataset }) => dataset.path === focused)?.focus();
}
