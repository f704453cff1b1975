// Answers and a poll's options are rows of buttons. Each row shows only the fields of its kind.
import { addRow, announce, form, formsetIn, input, rows, scopeOf, scopes } from "./rows.js";

const kindOf = (row) => input(row, "kind").value;
const has = (scope, kind) => rows("buttons", scope).some((row) => kindOf(row) === kind);
const asks = (kind) => kind === "answer" || kind === "option";
const isMainOption = (row) => kindOf(row) === "option" && !input(row, "language").value;
// It stays one while the tick is moved from one option to another.
const quizzes = new WeakSet();
const polls = new WeakSet(scopes.filter((scope) => has(scope, "option")));
const withoutFooter = new WeakSet();

// A poll's text is its question, so the footer is set aside for as long as the part is a poll.
function fitFooter(scope) {
  const footer = form.querySelector("[data-footer]")?.dataset.footer;
  const isPoll = has(scope, "option");
  if (!footer || isPoll === polls.has(scope)) return;
  polls[isPoll ? "add" : "delete"](scope);
  for (const area of scope.querySelectorAll(".tc-editor textarea")) {
    const text = area.value.trimEnd();
    if (isPoll && text.endsWith(footer)) {
      withoutFooter.add(area);
      area.value = text.slice(0, -footer.length).trimEnd();
    } else if (!isPoll && withoutFooter.delete(area)) area.value = `${text}\n\n${footer}`;
    area.dispatchEvent(new Event("change"));
  }
}

function fit(row, isQuiz) {
  const kind = kindOf(row);
  const value = input(row, "value");
  const label = value.labels[0];
  const hide = (name, hidden) => (input(row, name).closest(".tc-field").hidden = hidden);
  hide("tag", !asks(kind));
  hide("style", kind === "option");
  hide("correct", !isQuiz || !isMainOption(row));
  label.dataset.usual ??= label.textContent;
  label.textContent = asks(kind) ? value.dataset.askingLabel : label.dataset.usual;
  value.placeholder = asks(kind) ? value.dataset.askingHint : kind === "url" ? "https://" : label.textContent;
  input(row, "label").placeholder = input(row, "label").labels[0].textContent;
}

function fitPart(scope) {
  fitFooter(scope);
  const options = rows("buttons", scope).filter(isMainOption);
  if (options.some((row) => input(row, "correct").checked)) quizzes.add(scope);
  if (!options.length) quizzes.delete(scope);
  for (const row of rows("buttons", scope)) fit(row, quizzes.has(scope));
  for (const field of scope.querySelectorAll("[data-field=explanation]")) field.hidden = !quizzes.has(scope);
  scope.querySelector("[data-start-quiz]")?.toggleAttribute("hidden", quizzes.has(scope));
  const pollOnly = scope.querySelector("[data-poll-only]");
  if (pollOnly) pollOnly.hidden = !has(scope, "option");
  for (const button of scope.querySelectorAll("[data-ask]")) {
    button.dataset.usual ??= button.textContent;
    button.textContent = has(scope, button.dataset.ask) ? button.dataset.more : button.dataset.usual;
    if (has(scope, button.dataset.ask)) button.closest("details").open = true;
  }
}

const fitAll = () => scopes.forEach(fitPart);

function ask(scope, kind) {
  const wanted = has(scope, kind) ? 1 : 2;
  const added = Array.from({ length: wanted }, () => addRow(formsetIn(scope, "buttons")));
  for (const row of added) input(row, "kind").value = kind;
  announce();
  input(added[0], "label").focus();
}

function startQuiz(scope) {
  if (!rows("buttons", scope).some(isMainOption)) ask(scope, "option");
  const first = rows("buttons", scope).find(isMainOption);
  if (first) input(first, "correct").checked = true;
  announce();
  if (first) input(first, "label").focus();
}

form.addEventListener("click", ({ target, detail: clicks }) => clicks <= 1 && target.dataset.ask && ask(scopeOf(target), target.dataset.ask));
form.addEventListener("click", ({ target }) => target.matches("[data-start-quiz]") && startQuiz(scopeOf(target)));
form.addEventListener("input", fitAll);
fitAll();
