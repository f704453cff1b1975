// Asks the server what the form would send and to how many, and fills the page's slots with that.
import { showPictures } from "./articles.js";
import { showExamples } from "./examples.js";
import { attachedFiles, hasOwnFiles, pictureOf } from "./files.js";
import { previewed } from "./languages.js";
import { describeReplacements, showReplacements } from "./replacements.js";
import { form, formsetIn, input, scopes, written } from "./rows.js";

const preview = document.querySelector("#preview");
const reader = document.querySelector("[name=reader]");
const listRow = document.querySelector("[name=list_row]");
const COUNTED = /^((excluded_|first_)?(tags|segments)|(\w+_)?channels|control|(\w+-)?translations-\d+-(language|DELETE))$/;
const requests = {};
let isStepping = false; // through a list, whose person then decides the language
let timer, counted, shownPart;

// Not FormData: that leaves out the disabled fields of a form that is only viewed.
function formFields() {
  const isPosted = (field) => field.name && !["file", "submit"].includes(field.type) && (!["checkbox", "radio"].includes(field.type) || field.checked);
  return [...form.elements].filter(isPosted).map(({ name, value }) => [name, value]);
}

// Gives the answer's templates, or nothing if it failed or a later request has taken its place.
async function ask(kind, fields) {
  requests[kind]?.abort();
  const { signal } = (requests[kind] = new AbortController());
  const address = new URL(preview.dataset.address, location);
  address.searchParams.set(kind, "");
  const request = fetch(address, { method: "POST", body: new URLSearchParams(fields), signal, redirect: "manual" });
  const html = await request.then((answer) => answer.ok && answer.text()).catch(() => null);
  if (signal.aborted) return null;
  document.querySelector("#preview-failed").hidden = Boolean(html);
  return html ? [...new DOMParser().parseFromString(html, "text/html").querySelectorAll("template")] : null;
}

// A slot that has not changed is left alone, or a screen reader would read it out again.
function fill(slots, templates) {
  for (const slot of document.querySelectorAll(slots)) {
    const html = templates.find(({ dataset }) => dataset.fills === slot.dataset.slot)?.innerHTML.trim() ?? "";
    if (slot.innerHTML !== html) slot.innerHTML = html;
  }
}

async function count(fields) {
  const wanted = JSON.stringify(fields.filter(([name]) => COUNTED.test(name)));
  if (wanted === counted) return;
  counted = wanted;
  const templates = await ask("count", fields);
  if (templates) fill("[data-slot^='count:']", templates);
  else if (counted === wanted) counted = null;
}

function describeFiles(scope) {
  const prefix = formsetIn(scope, "attachments").dataset.formset.replace(/attachments$/, "");
  return attachedFiles(scope).flatMap(({ name, kind }) => [[`${prefix}file_name`, name], [`${prefix}file_kind`, kind]]);
}

const viewedRow = () => (listRow ? [["list_row", listRow.value], ["is_stepping", isStepping ? "1" : ""]] : []);
const viewed = () => [["reader", reader.value], ["variant", previewed.value], ["part", written.dataset.message ?? ""], ...viewedRow()];

async function show(fields) {
  shownPart = written;
  const templates = await ask("show", [...fields, ...(hasOwnFiles ? scopes.flatMap(describeFiles) : describeReplacements()), ...viewed()]);
  if (!templates) return;
  fill("[data-slot]:not([data-slot^='count:'])", templates);
  showExamples(templates[0].dataset.shape);
  if (reader.value.trim() || isStepping) previewed.value = templates[0].dataset.variant;
  for (const [n, scope] of scopes.filter(({ dataset }) => dataset.arm === written.dataset.arm).entries()) {
    const bubble = preview.querySelectorAll(".tc-bubble")[scope.dataset.part ?? n];
    if (bubble && scope.querySelector("[data-article]")?.checked) showPictures(bubble, scope);
    else if (hasOwnFiles) bubble?.querySelector(".tc-media").replaceChildren(...attachedFiles(scope).map(pictureOf));
  }
  showReplacements(preview);
  scrollToEditedPart();
}

// Not scrollIntoView, which on a phone would take the page away from the text.
function scrollToEditedPart() {
  const edited = preview.querySelector(".tc-bubble ~ [data-edited]");
  if (!edited) return;
  const pane = preview.closest(".tc-preview-body");
  const lowestSeen = Math.min(pane.getBoundingClientRect().bottom, window.innerHeight);
  const overflow = edited.getBoundingClientRect().bottom - lowestSeen;
  if (overflow > 0) pane.scrollTop += overflow;
}

function refresh() {
  const tooLong = [...form.querySelectorAll(".tc-editor textarea")].find((area) => area.validity.customError);
  if (!tooLong) {
    const fields = formFields();
    return Promise.all([show(fields), count(fields)]);
  }
  for (const slot of document.querySelectorAll("#preview, [data-slot=problem]")) {
    const note = { className: "tc-note is-bad", textContent: tooLong.validationMessage };
    slot.replaceChildren(Object.assign(document.createElement("p"), note));
  }
}

function refreshSoon() {
  requests.show?.abort();
  clearTimeout(timer);
  timer = setTimeout(refresh, 250);
}

// The preview follows the text that is being written, unless it was asked to show one person.
function follow({ target }) {
  if (written !== shownPart) refreshSoon();
  const row = target.closest("[data-formset$=translations] > .tc-part");
  if (reader.value.trim() || !(row || target.closest(".tc-editor"))) return;
  isStepping = false;
  const language = row && !row.hidden ? input(row, "language").value : "";
  if (language === previewed.value) return;
  previewed.value = language;
  refreshSoon();
}

// A test is the message that the preview shows.
function nameReader({ submitter }) {
  if (submitter?.name !== "_test") return;
  for (const [name, value] of viewed()) {
    form.querySelector(`[name=${name}]`)?.remove();
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  }
}

for (const name of ["focusin", "input"]) form.addEventListener(name, follow);
form.addEventListener("submit", nameReader);
previewed.addEventListener("input", () => ([reader.value, isStepping] = ["", false]));
listRow?.addEventListener("input", () => ([reader.value, isStepping] = ["", true]));
for (const button of document.querySelectorAll(".tc-stepper [data-step]")) {
  button.addEventListener("click", () => {
    listRow.stepUp(button.dataset.step);
    listRow.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
document.addEventListener("input", refreshSoon);
document.querySelector("#feed-preview")?.addEventListener("htmx:afterSwap", refreshSoon);
refresh();
