// Buttons and the preview offer only the languages that the message has.
import { form, input, rows, scopeOf } from "./rows.js";

export const previewed = document.querySelector("[name=variant]");

function offer(select, languages, chosen) {
  const options = new Map([...languages, ...chosen]);
  const [value, listed] = [select.value, JSON.stringify([...options])];
  if (select.dataset.listed === listed) return;
  select.dataset.listed = listed;
  select.length = 1;
  for (const [code, name] of options) select.add(new Option(name, code));
  select.value = options.has(value) ? value : "";
  select.closest(".tc-field").hidden = !options.size;
}

function offerLanguages() {
  const chosenIn = (select) => (select.value ? [[select.value, select.selectedOptions[0].text]] : []);
  const languagesIn = (scope) => rows("translations", scope).flatMap((row) => chosenIn(input(row, "language")));
  offer(previewed, languagesIn(form), []);
  // A button keeps a language whose translation is gone, so that it does not go to the wrong people.
  for (const select of rows("buttons").map((row) => input(row, "language"))) offer(select, languagesIn(scopeOf(select)), chosenIn(select));
}

form.addEventListener("input", offerLanguages);
offerLanguages();
