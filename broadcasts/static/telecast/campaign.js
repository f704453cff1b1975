// The campaign's form: rows of translations, files and buttons, and the live preview.
const form = document.querySelector("#edit");
const preview = document.querySelector("#preview");
const variant = document.querySelector("[name=variant]");
const rows = (name) => [...form.querySelectorAll(`[data-formset=${name}] > .tc-part:not([hidden])`)];
const input = (row, name) => form.elements[`${row.dataset.prefix}-${name}`];
const objectAddresses = new WeakMap();
let timer, request;
let isEdited = false;

function addRow(formset) {
  const total = form.elements[`${formset.dataset.formset}-TOTAL_FORMS`];
  const template = formset.querySelector("template");
  template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll("__prefix__", total.value++));
  const row = template.previousElementSibling;
  row.dispatchEvent(new Event("telecast:added", { bubbles: true }));
  row.querySelector(".tc-field input").focus();
}

function attachedFiles() {
  const files = rows("attachments").map((row) => {
    const chosen = input(row, "file")?.files[0];
    const kind = input(row, "kind").value;
    if (!chosen) return { name: row.dataset.fileName, kind, photo: row.dataset.photo };
    if (!objectAddresses.has(chosen)) objectAddresses.set(chosen, URL.createObjectURL(chosen));
    const isPhoto = chosen.type.startsWith("image/") && kind !== "document";
    return { name: chosen.name, kind, photo: isPhoto && objectAddresses.get(chosen) };
  });
  return files.filter((file) => file.name);
}

function offerLanguages() {
  const chosen = variant.value;
  const codes = rows("translations").map((row) => input(row, "language").value.trim().toLowerCase());
  variant.length = 2;
  variant.append(...codes.filter(Boolean).map((code) => new Option(code, code, false, code === chosen)));
}

async function refresh() {
  offerLanguages();
  const tooLong = [...form.querySelectorAll(".tc-editor textarea")].find((area) => area.validity.customError);
  if (tooLong) {
    request?.abort();
    const note = { className: "tc-note is-bad", textContent: tooLong.validationMessage };
    preview.replaceChildren(Object.assign(document.createElement("p"), note));
    return;
  }
  const files = attachedFiles();
  // Not FormData: that leaves out the disabled fields of a form that is only viewed.
  const body = new URLSearchParams();
  for (const field of form.elements) {
    const counts = field.name && field.type !== "file" && (field.type !== "checkbox" || field.checked);
    if (counts) body.append(field.name, field.value);
  }
  for (const file of files) {
    body.append("file_name", file.name);
    body.append("file_kind", file.kind);
  }
  request?.abort();
  request = new AbortController();
  const options = { method: "POST", body, signal: request.signal, redirect: "error" };
  const html = await fetch(preview.dataset.address, options).then((r) => r.ok && r.text()).catch(() => null);
  if (!html) return;
  preview.innerHTML = html;
  const shown = files.map(({ name, photo }) =>
    Object.assign(document.createElement(photo ? "img" : "span"), photo ? { src: photo, alt: name } : { textContent: `📎 ${name}` }),
  );
  preview.querySelector(".tc-media")?.replaceChildren(...shown);
}

function refreshSoon() {
  clearTimeout(timer);
  timer = setTimeout(refresh, 250);
}

form.addEventListener("click", ({ target }) => {
  if (target.matches("[data-add]")) addRow(target.closest("[data-formset]"));
  if (target.matches("[data-remove]")) {
    const row = target.closest(".tc-part");
    row.hidden = input(row, "DELETE").checked = isEdited = true;
    input(row, "text")?.dispatchEvent(new Event("input"));
    refreshSoon();
  }
});
document.addEventListener("input", refreshSoon);
form.addEventListener("input", () => (isEdited = true));
// Sending from the toolbar must not leave what has just been typed behind.
document.querySelector(".tc-heading .is-primary")?.addEventListener("click", (event) => {
  if (!isEdited) return;
  event.preventDefault();
  form.elements._send.click();
});
form.addEventListener("submit", () => (isEdited = false));
addEventListener("beforeunload", (event) => isEdited && event.preventDefault());
refresh();
