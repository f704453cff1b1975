// The page on which a message is written: its rows, its files and its live preview.
import "./composer/articles.js";
import "./composer/buttons.js";
import "./composer/files.js";
import "./composer/languages.js";
import "./composer/page.js";
import "./composer/preview.js";
import "./composer/questions.js";
import "./composer/uploads.js";
import { form } from "./composer/rows.js";

let isEdited = false;
form.addEventListener("input", ({ target }) => (isEdited ||= target === form || target.form === form));
form.addEventListener("submit", () => (isEdited = false));
addEventListener("beforeunload", (event) => isEdited && event.preventDefault());
