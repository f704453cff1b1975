// A message's buttons: one line each, arranged by dragging. Lines with one row number share a row.
import { announce, form, input, rows, scopeOf, scopes } from "./rows.js";

const lineOf = (element) => element.closest?.(".tc-button-line");
const beside = (line) => line.querySelector("[data-beside]");
let dragged = null;

function draw() {
  for (const all of scopes.map((scope) => rows("buttons", scope))) {
    all.forEach((line, n) => {
      beside(line).checked = n > 0 && input(line, "row").value === input(all[n - 1], "row").value;
      beside(line).closest("label").hidden = n === 0;
      const chosen = [...line.querySelectorAll("select")].filter((select) => select.selectedIndex > 0);
      const words = [...chosen.map((select) => select.selectedOptions[0].text), input(line, "tag").value];
      line.querySelector("[data-summary]").textContent = words.filter(Boolean).join(" · ");
    });
  }
}

function renumber(scope) {
  let row = 0;
  rows("buttons", scope).forEach((line, n) => {
    if (n === 0 || !beside(line).checked) row++;
    [input(line, "row").value, input(line, "position").value] = [row, n];
  });
  announce();
}

// `side` is "before", "after" or "beside".
function move(line, other, side) {
  if (!other || other === line || scopeOf(other) !== scopeOf(line)) return;
  const all = rows("buttons", scopeOf(line));
  const next = all[all.indexOf(line) + 1];
  if (next && !beside(line).checked) beside(next).checked = false; // it now begins that row
  other[side === "before" ? "before" : "after"](line);
  const following = rows("buttons", scopeOf(line)).find((_line, n, lines) => lines[n - 1] === line);
  beside(line).checked = side === "beside" || Boolean(following && beside(following).checked);
  renumber(scopeOf(line));
}

function sideOf(line, { clientY }) {
  const { top, height } = line.getBoundingClientRect();
  return ["before", "beside", "after"][Math.min(2, Math.max(0, Math.floor((3 * (clientY - top)) / height)))];
}

function unmark() {
  for (const line of form.querySelectorAll("[data-drop]")) delete line.dataset.drop;
}

form.addEventListener("click", ({ target }) => {
  const line = lineOf(target);
  if (line && target.matches("[data-unfold]")) target.ariaExpanded = target.ariaExpanded !== "true";
  if (!line || !target.matches("[data-move]")) return;
  const [all, step] = [rows("buttons", scopeOf(line)), Number(target.dataset.move)];
  move(line, all[all.indexOf(line) + step], step < 0 ? "before" : "after");
  target.focus();
});
form.addEventListener("dragstart", ({ target, dataTransfer }) => {
  if (!target.matches?.("[data-handle]")) return;
  dragged = lineOf(target);
  dataTransfer.setData("application/x-telecast-row", "");
  dataTransfer.setDragImage(dragged, 0, 0);
});
form.addEventListener("dragover", (event) => {
  const line = dragged && lineOf(event.target);
  unmark();
  if (!line) return;
  event.preventDefault();
  line.dataset.drop = sideOf(line, event);
});
form.addEventListener("drop", (event) => {
  const line = dragged && lineOf(event.target);
  if (!line) return;
  event.preventDefault();
  move(dragged, line, sideOf(line, event));
});
form.addEventListener("dragend", () => {
  dragged = null;
  unmark();
});

// A new button gets a row of its own, below the others.
form.addEventListener("telecast:added", ({ target }) => {
  if (!lineOf(target)) return;
  const others = rows("buttons", scopeOf(target)).filter((line) => line !== target);
  input(target, "row").value = Math.max(0, ...others.map((line) => input(line, "row").value)) + 1;
});
form.addEventListener("input", ({ target }) => (target.matches("[data-beside]") ? renumber(scopeOf(target)) : draw()));

// A form that comes back with an error lists its lines as they were made.
for (const all of scopes.map((scope) => rows("buttons", scope))) {
  const position = (line) => Number(input(line, "position").value || all.length);
  all[0]?.parentElement.querySelector(":scope > template").before(...all.toSorted((a, b) => position(a) - position(b)));
}
draw();
