// The files that a correction puts in place of those that were sent. Only the browser has them yet.
import { chosenFile, pictureOf } from "./files.js";
import { form, scopeOf, written } from "./rows.js";

const chosen = () => [...form.querySelectorAll("[data-replaces]")].filter(({ files }) => files.length);

export const chosenReplacements = () => chosen().map(({ files }) => chosenFile(files[0], true));

export const describeReplacements = () => chosen().map(({ name, files }) => [`${name}_name`, files[0].name]);

export function showReplacements(preview) {
  for (const chooser of chosen()) {
    const { arm, part } = scopeOf(chooser).dataset;
    if (arm !== written.dataset.arm) continue;
    if (scopeOf(chooser).querySelector("[data-article]").checked) continue;
    const shown = preview.querySelectorAll(".tc-media")[part]?.children[chooser.dataset.replaces];
    shown?.replaceWith(pictureOf(chosenFile(chooser.files[0], !("asDocument" in chooser.dataset))));
  }
}
