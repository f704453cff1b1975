// A message's files: chosen, dropped or pasted several at a time, and put in order.
import { addRow, announce, form, formsetIn, input, rows, scopeOf, written } from "./rows.js";

const formsets = [...form.querySelectorAll("[data-formset$=attachments]")];
const ICONS = { voice: "🎤", video_note: "🎥", sticker: "🏷️" };
const objectAddresses = new WeakMap();

export const hasOwnFiles = formsets.length > 0;
export const attachedFiles = (scope) => rows("attachments", scope).map(fileOf).filter((file) => file.name);

function fileOf(row) {
  const chosen = input(row, "file")?.files[0];
  const kind = input(row, "kind").value;
  const mayBePhoto = ["", "photo", "animation", "sticker"].includes(kind);
  const file = chosen ? chosenFile(chosen, mayBePhoto) : { name: row.dataset.fileName, photo: mayBePhoto && row.dataset.photo };
  const cover = input(row, "cover").files[0];
  if (cover) file.photo = chosenFile(cover, true).photo;
  else if (input(row, "drop_cover")) file.photo = !input(row, "drop_cover").checked && row.dataset.photo;
  return { ...file, kind, spoiler: input(row, "spoiler").checked };
}

export function chosenFile(file, mayBePhoto) {
  if (!objectAddresses.has(file)) objectAddresses.set(file, URL.createObjectURL(file));
  return { name: file.name, photo: mayBePhoto && file.type.startsWith("image/") && objectAddresses.get(file) };
}

export function pictureOf({ name, photo, kind = "", spoiler = false }) {
  const made = document.createElement(photo ? "img" : "span");
  Object.assign(made, photo ? { src: photo, alt: name, draggable: false } : { textContent: `${ICONS[kind] ?? "📎"} ${name}` });
  made.dataset.kind = kind;
  made.toggleAttribute("data-spoiler", spoiler);
  return made;
}

// A choice that has been made stays in view, so that it can be undone when it does not fit.
function offerEffects(row) {
  const type = input(row, "file")?.files[0]?.type ?? "";
  const kind = input(row, "kind").value || (type.startsWith("image/") ? "photo" : type.split("/")[0]);
  const isVisual = ["photo", "video", "animation"].includes(kind);
  row.querySelector("[data-field=spoiler]").hidden = !isVisual && !input(row, "spoiler").checked;
  row.querySelector("[data-field=cover]").hidden = kind !== "video" && !input(row, "cover").value;
  return isVisual;
}

// A new row shows its input only while it has no file, as when a browser could not keep it.
function draw(formset) {
  const all = rows("attachments", scopeOf(formset));
  formset.querySelector("[data-visual-only]").hidden = !all.length || all.map(offerEffects).includes(false);
  for (const row of all) {
    const file = fileOf(row);
    const shown = row.querySelector("[data-shown]");
    if (file.photo) shown.replaceChildren(Object.assign(pictureOf(file), { alt: "" }), file.name);
    else shown.replaceChildren(pictureOf(file));
    shown.hidden = !file.name;
    shown.draggable = all.length > 1 && !input(row, "kind").matches(":disabled");
    const field = row.querySelector("[data-field=file]");
    if (field) field.hidden = Boolean(file.name);
    for (const button of row.querySelectorAll("[data-move]")) button.hidden = all.length < 2;
  }
}

function renumber(formset) {
  rows("attachments", scopeOf(formset)).forEach((row, place) => (input(row, "position").value = place));
  announce();
}

// An article's text finds a file by its name, and a browser calls every pasted picture the same.
function namedApart(file, scope) {
  if (!scope.querySelector("[data-article]")?.checked) return file;
  const taken = new Set([...scope.querySelectorAll(".tc-file")].map((row) => fileOf(row).name));
  let { name } = file;
  for (let n = 2; taken.has(name); n++) name = file.name.replace(/(\.\w+)?$/, `-${n}$1`);
  return new File([file], name, { type: file.type });
}

const offerToText = (formset, name, type) => scopeOf(formset).dispatchEvent(new CustomEvent("telecast:file", { detail: { name, type } }));

export function addEarlierUpload(formset, { upload, kind, fileName, photo }) {
  const row = addRow(formset);
  [input(row, "earlier").value, input(row, "kind").value] = [upload, kind];
  Object.assign(row.dataset, { fileName }, photo && { photo });
  offerToText(formset, fileName, { photo: "image", animation: "video" }[kind] ?? kind);
  renumber(formset);
}

function addFiles(formset, files, arePlaced = false) {
  let row;
  for (const given of files) {
    const file = namedApart(given, scopeOf(formset));
    const transfer = new DataTransfer();
    transfer.items.add(file);
    row = addRow(formset);
    input(row, "file").files = transfer.files;
    if (!arePlaced) offerToText(formset, file.name, file.type.split("/")[0]);
  }
  if (!row) return;
  renumber(formset);
  input(row, "file").dispatchEvent(new Event("change", { bubbles: true }));
}

function move(row, other) {
  if (!other || other === row) return;
  const isBelow = row.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING;
  other[isBelow ? "after" : "before"](row);
  renumber(row.parentElement);
}

function offerChooser(formset) {
  const chooser = formset.querySelector("[data-chooser]");
  formset.querySelector("[data-choose]").addEventListener("click", () => chooser.click());
  chooser.addEventListener("change", () => {
    addFiles(formset, [...chooser.files]);
    chooser.value = "";
  });
}

// Files go to the part that they were dropped on, or else to the one that is being written.
function takeFiles() {
  const formsetFor = ({ target }) => formsetIn(target.closest?.("[data-message]") ?? written, "attachments");
  const isOpen = (formset) => !formset.closest("[hidden], fieldset:disabled");
  const hasFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");
  const mark = (formset) => formsets.forEach((each) => scopeOf(each).classList.toggle("is-over", each === formset));

  // Without these, the browser would leave the page to show a dropped file.
  let leaving;
  document.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    mark(formsetFor(event));
    clearTimeout(leaving);
    leaving = setTimeout(() => mark(null), 300);
  });
  function take(event, files) {
    event.preventDefault();
    event.stopPropagation();
    if (isOpen(formsetFor(event))) addFiles(formsetFor(event), [...files]);
  }
  document.addEventListener("drop", (event) => hasFiles(event) && take(event, event.dataTransfer.files), { capture: true });
  form.addEventListener("telecast:pasted-files", (event) => addFiles(formsetFor(event), event.detail, true));
  // Word also puts a picture of the copied text on the clipboard.
  const isOnlyFiles = (data) => data.files.length && !data.getData("text/plain").trim();
  form.addEventListener("paste", (event) => isOnlyFiles(event.clipboardData) && take(event, event.clipboardData.files), { capture: true });
}

function allowOrdering(formset) {
  let dragged = null;
  formset.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-move]")) return;
    const [all, row] = [rows("attachments", scopeOf(formset)), target.closest(".tc-part")];
    move(row, all[all.indexOf(row) + Number(target.dataset.move)]);
    target.focus();
  });
  formset.addEventListener("dragstart", ({ target, dataTransfer }) => {
    dragged = target.closest?.(".tc-part");
    dataTransfer.setData("application/x-telecast-row", "");
  });
  formset.addEventListener("dragover", (event) => dragged && event.preventDefault());
  formset.addEventListener("drop", ({ target }) => {
    if (dragged) move(dragged, target.closest(".tc-part"));
    dragged = null;
  });
  formset.addEventListener("dragend", () => (dragged = null));
}

for (const formset of formsets) {
  // A form that comes back with an error lists its rows as they were made.
  const position = (row) => Number(input(row, "position").value);
  formset.querySelector(":scope > template").before(...rows("attachments", scopeOf(formset)).sort((a, b) => position(a) - position(b)));
  offerChooser(formset);
  allowOrdering(formset);
  form.addEventListener("input", ({ target }) => (target === form || formset.contains(target)) && draw(formset));
  draw(formset);
}
if (hasOwnFiles) takeFiles();
