// Makes a message an article or an ordinary post, and keeps an article's text and files in step.
import { attachedFiles, hasOwnFiles, pictureOf } from "./files.js";
import { chosenReplacements } from "./replacements.js";
import { form, input, scopeOf, scopes } from "./rows.js";

const switchIn = (scope) => scope.querySelector("[data-article]");
const areasIn = (scope) => [...scope.querySelectorAll(".tc-editor textarea")].filter((area) => !area.closest(".tc-part[hidden]"));
const nameOf = (row) => input(row, "file")?.files[0]?.name ?? row.dataset.fileName;
const everPlaced = new WeakSet(); // rows of files
const takenOut = new WeakSet();

// `root` is a scope, or its preview.
export function showPictures(root, scope) {
  const files = hasOwnFiles ? attachedFiles(scope) : chosenReplacements();
  for (const holder of root.querySelectorAll("[data-file]")) {
    const file = files.find(({ name, photo }) => photo && name === holder.dataset.file);
    if (file && holder.firstElementChild?.getAttribute("src") !== file.photo) holder.replaceChildren(pictureOf(file));
  }
}

// A file that is deleted from the text leaves the message, and comes back with Undo.
function followText(scope) {
  const texts = areasIn(scope).map(({ value }) => value).join("");
  const placed = new Set([...new DOMParser().parseFromString(texts, "text/html").querySelectorAll("[src]")].map((each) => each.getAttribute("src")));
  for (const row of scope.querySelectorAll(".tc-file")) {
    const isPlaced = placed.has(nameOf(row));
    if (isPlaced ? takenOut.delete(row) : everPlaced.has(row) && !row.hidden && takenOut.add(row)) row.hidden = input(row, "DELETE").checked = !isPlaced;
    if (isPlaced) everPlaced.add(row);
  }
}

function fit() {
  for (const scope of scopes.filter(switchIn)) {
    const { checked } = switchIn(scope);
    scope.querySelector("[data-article-note]").hidden = !checked;
    if (!checked) {
      for (const row of scope.querySelectorAll(".tc-file")) everPlaced.delete(row);
      continue;
    }
    followText(scope);
    showPictures(scope, scope);
  }
}

async function asOrdinary({ value: text }, address) {
  const body = new URLSearchParams({ text, ordinary: "", csrfmiddlewaretoken: form.elements.csrfmiddlewaretoken.value });
  return fetch(address, { method: "POST", body, redirect: "error" }).then((answer) => answer.json()).catch(() => ({}));
}

// All its languages change, or none does.
async function makeOrdinary(scope) {
  const areas = areasIn(scope);
  const answers = await Promise.all(areas.map((area) => asOrdinary(area, area.closest(".tc-editor").dataset.tidy)));
  const failed = answers.find(({ text }) => text === undefined);
  const note = scope.querySelector("[data-article-note] [data-problem]");
  [note.hidden, note.textContent] = [!failed, failed?.problem ?? note.dataset.failed];
  if (failed) return;
  areas.forEach((area, n) => (area.value = answers[n].text));
  switchIn(scope).click();
}

form.addEventListener("click", ({ target, detail: clicks }) => {
  if (clicks > 1) return;
  const asked = target.dataset.makeArticle && form.elements[target.dataset.makeArticle];
  if (asked && !asked.checked) asked.click();
  if (target.matches("[data-make-ordinary]") && confirm(target.dataset.question)) makeOrdinary(scopeOf(target));
  if (target.matches("[data-add-file]")) scopeOf(target).querySelector("[data-choose]").click();
});
// Before the row forgets its file.
function takeOutOfText({ target }) {
  const row = target.matches("[data-remove]") && target.closest(".tc-file");
  if (!row) return;
  scopeOf(row).dispatchEvent(new CustomEvent("telecast:file-removed", { detail: nameOf(row) }));
  takenOut.delete(row);
}

form.addEventListener("click", takeOutOfText, { capture: true });
form.addEventListener("input", fit);
form.addEventListener("telecast:drawn", fit);
fit();
