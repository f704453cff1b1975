// A message's files: chosen, dropped or pasted several at a time, and put in order.
import { addRow, announce, form, input, rows } from "./rows.js";

const formset = form.querySelector("[data-formset=attachments]");
const objectAddresses = new WeakMap();

export const hasOwnFiles = Boolean(formset);
export const attachedFiles = () => rows("attachments").map(fileOf).filter((file) => file.name);

function fileOf(row) {
  const chosen = input(row, "file")?.files[0];
  const kind = input(row, "kind").value;
  const mayBePhoto = ["", "photo", "animation"].includes(kind);
  if (!chosen) return { name: row.dataset.fileName, kind, photo: mayBePhoto && row.dataset.photo };
  if (!objectAddresses.has(chosen)) objectAddresses.set(chosen, URL.createObjectURL(chosen));
  return { name: chosen.name, kind, photo: mayBePhoto && chosen.type.startsWith("image/") && objectAddresses.get(chosen) };
}

export function pictureOf({ name, photo }) {
  if (photo) return Object.assign(document.createElement("img"), { src: photo, alt: name, draggable: false });
  return Object.assign(document.createElement("span"), { textContent: `📎 ${name}` });
}

// A new row shows its input only while it has no file, as when a browser could not keep it.
function draw() {
  const all = rows("attachments");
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

function renumber() {
  rows("attachments").forEach((row, place) => (input(row, "position").value = place));
  announce();
}

function addFiles(files) {
  let row;
  for (const file of files) {
    const transfer = new DataTransfer();
    transfer.items.add(file);
    row = addRow(formset);
    input(row, "file").files = transfer.files;
  }
  if (!row) return;
  renumber();
  input(row, "file").dispatchEvent(new Event("change", { bubbles: true }));
}

function move(row, other) {
  if (!other || other === row) return;
  const isBelow = row.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING;
  other[isBelow ? "after" : "before"](row);
  renumber();
}

function takeFiles(chooser) {
  const isOpen = () => !chooser.matches(":disabled") && !formset.closest("[hidden]");
  const hasFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");
  formset.querySelector("[data-choose]").addEventListener("click", () => chooser.click());
  chooser.addEventListener("change", () => {
    addFiles([...chooser.files]);
    chooser.value = "";
  });

  // Without these, the browser would leave the page to show a dropped file.
  let leaving;
  document.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    formset.classList.add("is-over");
    clearTimeout(leaving);
    leaving = setTimeout(() => formset.classList.remove("is-over"), 300);
  });
  function take(event, files) {
    event.preventDefault();
    event.stopPropagation();
    if (isOpen()) addFiles([...files]);
  }
  document.addEventListener("drop", (event) => hasFiles(event) && take(event, event.dataTransfer.files), { capture: true });
  // Word also puts a picture of the copied text on the clipboard.
  const isOnlyFiles = (data) => data.files.length && !data.getData("text/plain").trim();
  form.addEventListener("paste", (event) => isOnlyFiles(event.clipboardData) && take(event, event.clipboardData.files), { capture: true });
}

function allowOrdering() {
  let dragged = null;
  formset.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-move]")) return;
    const [all, row] = [rows("attachments"), target.closest(".tc-part")];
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

if (formset) {
  // A form that comes back with an error lists its rows as they were made.
  const position = (row) => Number(input(row, "position").value);
  formset.querySelector(":scope > template").before(...rows("attachments").sort((a, b) => position(a) - position(b)));
  takeFiles(formset.querySelector("#new-files"));
  allowOrdering();
  form.addEventListener("input", ({ target }) => (target === form || formset.contains(target)) && draw());
  draw();
}
