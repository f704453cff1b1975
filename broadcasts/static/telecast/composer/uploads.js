// The dialog in which an earlier upload is picked again.
import { addEarlierUpload } from "./files.js";
import { form } from "./rows.js";

const dialog = document.querySelector("#uploads");
let formset, request;

async function list() {
  request?.abort();
  const { signal } = (request = new AbortController());
  const address = new URL(dialog.dataset.address, location);
  address.searchParams.set("q", dialog.querySelector("input").value);
  const html = await fetch(address, { signal, redirect: "manual" }).then((answer) => answer.ok && answer.text()).catch(() => null);
  if (signal.aborted) return;
  dialog.querySelector("[role=alert]").hidden = Boolean(html);
  dialog.querySelector(".tc-uploads").innerHTML = html || "";
}

form.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-pick]")) return;
  formset = target.closest("[data-formset]");
  dialog.showModal();
  list();
});
dialog?.addEventListener("input", list);
dialog?.addEventListener("click", ({ target }) => {
  const picked = dialog.open && target.closest("[data-upload]");
  if (picked) addEarlierUpload(formset, picked.dataset);
  if (picked || target.matches("[data-close]")) dialog.close();
});
