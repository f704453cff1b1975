// Turns each .tc-editor's text area, which holds Telegram's HTML, into a Trix editor.
(() => {
  const style = (element) => element.ownerDocument.defaultView.getComputedStyle(element);
  const decorated = (line) => (element) =>
    element.tagName !== "A" && !element.closest("a") && style(element).textDecorationLine.includes(line);
  Object.assign(Trix.config.textAttributes, {
    underline: { tagName: "u", inheritable: true, parser: decorated("underline") },
    strike: { tagName: "s", inheritable: true, parser: decorated("line-through") },
    spoiler: { tagName: "tg-spoiler", inheritable: true },
    monospace: { tagName: "code", inheritable: true },
  });
  Trix.config.toolbar.getDefaultHTML = () => "";
  document.addEventListener("trix-file-accept", (event) => event.preventDefault());
  document.addEventListener("trix-attachment-add", (event) => event.attachment.remove());

  const KNOWN_TAG = /<\/?(b|i|u|s|code|pre|blockquote|tg-spoiler|a|a href="(https?|tg):[^"{]*")>/g;
  const LIQUID = /\{\{[^{}]*\}\}|\{%[^{}]*%\}/g;
  const MOST_RICH = 50_000; // characters; Trix would freeze the page for minutes on far more
  const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

  // Anything else, such as a custom emoji, would be lost in the rich editor.
  const fitsEditor = (html) => html.length <= MOST_RICH && !/<|&#123;/.test(html.replace(LIQUID, "").replace(KNOWN_TAG, ""));

  // Trix keeps no runs of spaces, and gives a block its own line.
  const toEditor = (html) =>
    html
      .replace(LIQUID, escaped)
      .replace(/\n?(<(blockquote|pre)>)/g, "$1")
      .replace(/(<\/(blockquote|pre)>)\n?/g, "$1")
      .replace(/(?<=^|[ \n]) /g, "&nbsp;")
      .replaceAll("\n", "<br>");

  const fromEditor = (html) =>
    html
      .replaceAll("&nbsp;", " ")
      .replace(/<(blockquote|pre)>/g, "<div>$&")
      .replace(/<\/(blockquote|pre)>/g, "$&</div>");

  function enhance(box) {
    const area = box.querySelector("textarea");
    const toggle = box.querySelector("[data-source]");
    const formats = [...box.querySelectorAll("[data-format]")];
    const link = box.querySelector("[data-link]");
    const rich = document.createElement("trix-editor");
    let loading = true;

    function showSource(wanted) {
      [area.hidden, rich.hidden] = [!wanted, wanted];
      toggle.setAttribute("aria-pressed", wanted);
      for (const button of [...formats, link]) button.disabled = wanted;
      if (wanted) return;
      loading = true;
      rich.editor.loadHTML(toEditor(area.value));
      loading = false;
    }

    function flip(format) {
      const verb = rich.editor.attributeIsActive(format) ? "deactivateAttribute" : "activateAttribute";
      rich.editor.recordUndoEntry(format);
      rich.editor[verb](format);
      rich.focus();
      markActive();
    }

    function markActive() {
      for (const button of formats) {
        button.setAttribute("aria-pressed", rich.editor.attributeIsActive(button.dataset.format));
      }
    }

    function editLink() {
      const range = rich.editor.getSelectedRange();
      const current = rich.editor.getDocument().getCommonAttributesAtRange(range).href;
      const typed = prompt(link.dataset.link, current ?? "https://")?.trim();
      rich.editor.setSelectedRange(range);
      if (typed === "") rich.editor.deactivateAttribute("href");
      if (!typed) return;
      if (range[0] === range[1]) {
        rich.editor.insertString(typed);
        rich.editor.setSelectedRange([range[0], range[0] + typed.length]);
      }
      rich.editor.activateAttribute("href", /^\w+:/.test(typed) ? typed : `https://${typed}`);
    }

    function insert(text) {
      if (area.hidden) rich.editor.insertString(text);
      else area.setRangeText(text, area.selectionStart, area.selectionEnd, "end");
      (area.hidden ? rich : area).focus();
    }

    function pasteAsSource(event) {
      const text = event.clipboardData.getData("text/plain");
      if (!area.hidden || text.length <= MOST_RICH) return;
      event.preventDefault();
      event.stopPropagation();
      showSource(true);
      area.value += escaped(text);
      area.dispatchEvent(new Event("input", { bubbles: true }));
    }

    // Such a text is not submitted, so that it stays here however large it is.
    function checkSize() {
      const isTooLong = !area.closest(".tc-part[hidden]") && new Blob([area.value]).size > area.dataset.mostTextBytes;
      area.setCustomValidity(isTooLong ? area.dataset.tooLong : "");
      if (isTooLong) showSource(true);
    }

    function holdBack(event) {
      if (!area.validity.customError) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      area.reportValidity();
    }

    area.form.addEventListener("submit", holdBack, { capture: true });
    box.addEventListener("paste", pasteAsSource, { capture: true });
    area.addEventListener("input", checkSize);
    rich.addEventListener("trix-initialize", () => showSource(!fitsEditor(area.value)), { once: true });
    rich.addEventListener("trix-change", () => {
      if (loading || !area.hidden) return;
      area.value = fromEditor(rich.value);
      area.dispatchEvent(new Event("input", { bubbles: true }));
    });
    rich.addEventListener("trix-selection-change", markActive);
    rich.addEventListener("keydown", (event) => {
      const button = (event.ctrlKey || event.metaKey) && formats.find((b) => b.dataset.key === event.key);
      if (!button) return;
      event.preventDefault();
      flip(button.dataset.format);
    });
    for (const button of formats) button.addEventListener("click", () => flip(button.dataset.format));
    for (const button of [...formats, link]) button.addEventListener("mousedown", (e) => e.preventDefault());
    link.addEventListener("click", editLink);
    toggle.addEventListener("click", () => showSource(area.hidden || area.value.length > MOST_RICH));
    const fields = document.querySelector(".tc-editor [data-insert]");
    if (!box.contains(fields)) box.querySelector("[data-insert]").innerHTML = fields.innerHTML;
    box.querySelector("[data-insert]").addEventListener("change", ({ target }) => {
      insert(target.value);
      target.value = "";
      area.dispatchEvent(new Event("input", { bubbles: true }));
    });

    rich.setAttribute("aria-label", area.labels[0]?.textContent ?? "");
    rich.contentEditable = !area.matches(":disabled");
    area.after(rich);
  }

  document.addEventListener("DOMContentLoaded", () => document.querySelectorAll(".tc-editor").forEach(enhance));
  document.addEventListener("telecast:added", ({ target }) => target.querySelectorAll(".tc-editor").forEach(enhance));
})();
