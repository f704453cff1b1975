// What the page shows only when it applies, and the preview on a phone.
import { form } from "./rows.js";

const pane = document.querySelector(".tc-preview");
const opener = form.querySelector("[data-show-preview]");
const closer = pane.querySelector("[data-hide-preview]");

function fit() {
  const main = form.querySelector("button[data-later]");
  if (main) {
    main.dataset.now ??= main.textContent;
    main.textContent = form.elements.when?.value === "later" ? main.dataset.later : main.dataset.now;
  }
  const picture = form.elements.item_picture;
  const readsFeed = () => [...form.querySelectorAll(".tc-editor textarea")].some(({ value }) => value.includes("data.item"));
  if (picture) picture.closest(".tc-field").hidden = !picture.checked && !readsFeed();
}

function showPreview(wanted) {
  pane.classList.toggle("is-open", wanted);
  (wanted ? closer : opener).focus();
}

opener?.addEventListener("click", () => showPreview(true));
closer.addEventListener("click", () => showPreview(false));
pane.addEventListener("keydown", ({ key }) => key === "Escape" && pane.matches(".is-open") && showPreview(false));
// It describes what is stored. From the first edit on, the preview says what is wrong.
form.addEventListener("input", () => document.querySelector("[data-until-edited]")?.remove());
form.addEventListener("input", fit);
fit();
