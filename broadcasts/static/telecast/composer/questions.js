// Answers and a poll's options are rows of buttons. Each row shows only the fields of its kind.
import { addRow, announce, form, input, rows } from "./rows.js";

const kindOf = (row) => input(row, "kind").value;
const has = (kind) => rows("buttons").some((row) => kindOf(row) === kind);
const asks = (kind) => kind === "answer" || kind === "option";

function fit(row) {
  const kind = kindOf(row);
  const value = input(row, "value");
  const label = value.labels[0];
  const hide = (name, hidden) => (input(row, name).closest(".tc-field").hidden = hidden);
  hide("tag", !asks(kind));
  hide("style", kind === "option");
  hide("row", kind === "option");
  label.dataset.usual ??= label.textContent;
  label.textContent = asks(kind) ? value.dataset.askingLabel : label.dataset.usual;
  value.placeholder = asks(kind) ? value.dataset.askingHint : "";
}

function fitAll() {
  rows("buttons").forEach(fit);
  const pollOnly = form.querySelector("[data-poll-only]");
  if (pollOnly) pollOnly.hidden = !has("option");
  for (const button of form.querySelectorAll("[data-ask]")) {
    button.dataset.usual ??= button.textContent;
    button.textContent = has(button.dataset.ask) ? button.dataset.more : button.dataset.usual;
    if (has(button.dataset.ask)) button.closest("details").open = true;
  }
}

function ask(kind) {
  const wanted = has(kind) ? 1 : 2;
  const added = Array.from({ length: wanted }, () => addRow(form.querySelector("[data-formset=buttons]")));
  for (const row of added) input(row, "kind").value = kind;
  announce();
  input(added[0], "label").focus();
}

form.addEventListener("click", ({ target, detail: clicks }) => clicks <= 1 && target.dataset.ask && ask(target.dataset.ask));
form.addEventListener("input", fitAll);
fitAll();
