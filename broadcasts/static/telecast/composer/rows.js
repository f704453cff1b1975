// Adds and removes the rows of Django's formsets.
export const form = document.querySelector("#edit");
// Each part of a post has formsets of its own. A page with one message need not mark it.
export const scopeOf = (element) => element.closest("[data-message]") ?? form;
export const scopes = form.querySelector("[data-message]") ? [...form.querySelectorAll("[data-message]")] : [form];
export const formsetIn = (scope, name) => scope.querySelector(`[data-formset$=${name}]`);
export const rows = (name, scope = form) => [...scope.querySelectorAll(`[data-formset$=${name}] > .tc-part:not([hidden])`)];
export let written = scopes[0];
form.addEventListener("focusin", ({ target }) => (written = target.closest("[data-message]") ?? written));
export const input = (row, name) => row.querySelector(`[name="${row.dataset.prefix}-${name}"]`);
export const announce = (element = form) => element.dispatchEvent(new Event("input", { bubbles: true }));

export function addRow(formset) {
  const total = form.elements[`${formset.dataset.formset}-TOTAL_FORMS`];
  const template = formset.querySelector(":scope > template");
  template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll("__prefix__", total.value++));
  const row = template.previousElementSibling;
  row.dispatchEvent(new Event("telecast:added", { bubbles: true }));
  return row;
}

// A translation is a whole text, so it begins with the footer that its message ends in.
function giveFooter(area) {
  const footer = form.querySelector("[data-footer]")?.dataset.footer;
  if (!footer || !scopeOf(area).querySelector(".tc-editor textarea").value.trimEnd().endsWith(footer)) return;
  area.value = `\n\n${footer}`;
  announce(area);
}

function add(button) {
  const row = addRow(button.closest("[data-formset]"));
  if (input(row, "text")) giveFooter(input(row, "text"));
  const language = button.dataset.add;
  if (language) input(row, "language").value = language;
  announce();
  row.querySelector(language ? ".tc-rich" : ".tc-field :is(input, select)").focus();
}

function remove(row) {
  row.hidden = input(row, "DELETE").checked = true;
  for (const file of row.querySelectorAll("[type=file]")) file.value = ""; // or it would still be uploaded
  row.parentElement.querySelector("[data-add], [data-choose]").focus();
  announce(input(row, "text") ?? form);
}

// The second half of a double click would land on whatever has moved under the pointer.
form.addEventListener("click", ({ target, detail: clicks }) => {
  if (clicks > 1) return;
  if (target.matches("[data-add]")) add(target);
  if (target.matches("[data-remove]")) remove(target.closest(".tc-part"));
});
