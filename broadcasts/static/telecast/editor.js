// Turns each .tc-editor's text area into a rich-text editor. The text area stays the form's field,
// with Telegram's HTML. It is rewritten only by an edit, so a text that is left alone stays as it is.
import { articlePlugins, fileTag, fileView, insertFile, isInTable, removeFile, withLastLine } from "./editor/article-formats.js";
import { clipboardProps } from "./editor/clipboard.js";
import { pickEmoji } from "./editor/emoji.js";
import { chipView, typedLiquid } from "./editor/fields.js";
import { FORMATS, keys } from "./editor/formats.js";
import { history, keymap, model, state as states, view as views } from "./editor/library.js";
import { closePanels, editField, editLink } from "./editor/panels.js";
import { Unreadable, inlineNodes, read } from "./editor/reading.js";
import { schema } from "./editor/schema.js";
import { escape, write } from "./editor/writing.js";

const MOST_RICH = 50_000; // characters; far more would make each key slow
const MOST_RICH_ARTICLE = 100_000;
const NEAR = 24; // pixels

class Editor {
  constructor(box) {
    this.box = box;
    this.area = box.querySelector("textarea");
    this.menu = box.querySelector("[data-insert]");
    this.sourceButton = box.querySelector("[data-source]");
    this.buttons = [...box.querySelectorAll("[data-format]")];
    this.scope = box.closest("[data-message]") ?? this.area.form;
    this.articleSwitch = this.scope.querySelector("[data-article]");
    this.offer = box.querySelector("[data-offer]");
    // Only the first editor of a page lists the fields, of which there can be hundreds.
    const first = document.querySelector(".tc-editor [data-insert]");
    if (first !== this.menu) this.menu.innerHTML = first.innerHTML;
    this.view = this.makeView();
    this.listen();
    this.redraw();
  }

  get isArticle() {
    return Boolean(this.articleSwitch?.checked);
  }

  makeView() {
    const { box, area } = this;
    const labelOf = (name) => this.menu.querySelector(`[data-name="${CSS.escape(name)}"]`)?.text ?? name;
    const label = area.labels[0]?.textContent.trim() ?? "";
    return new views.EditorView((element) => area.after(element), {
      state: states.EditorState.create({ schema }),
      attributes: { class: "tc-rich", role: "textbox", "aria-multiline": "true", "aria-label": label },
      editable: () => !area.matches(":disabled"),
      scrollMargin: 110, // the toolbar and the page's buttons lie over the text
      scrollThreshold: 110,
      nodeViews: { field: chipView(labelOf, box.dataset.fallback), file: fileView },
      dispatchTransaction: (transaction) => this.apply(transaction),
      handleClick: (view, position, event) => this.startAboveFooter(event),
      handleClickOn: (view, position, node, at) => view.editable && this.openField(node, at),
      ...clipboardProps((paste) => this.notePaste(paste), () => this.isArticle),
    });
  }

  listen() {
    const { box, area } = this;
    for (const button of this.buttons) {
      button.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the selection
      button.addEventListener("click", () => this.format(button.dataset.format));
    }
    this.sourceButton.addEventListener("click", () => this.toggleSource());
    this.menu.addEventListener("change", () => {
      this.insert(this.menu.value);
      this.menu.value = "";
    });
    const focus = () => (area.hidden ? this.view : area).focus();
    box.querySelector("[data-emoji]").addEventListener("click", () => pickEmoji(box, (sign) => this.insert(sign), focus));
    box.querySelector("[data-lost] button").addEventListener("click", () => this.showLost(new Set()));
    box.addEventListener("paste", (event) => this.pasteHugeText(event), { capture: true });
    this.view.dom.addEventListener("focus", () => closePanels(box));
    area.labels[0]?.addEventListener("click", () => area.hidden && this.view.focus());
    area.form.addEventListener("submit", (event) => this.holdBack(event), { capture: true });
    this.offer.querySelector("button").addEventListener("click", () => this.pasteAsArticle());
    this.articleSwitch?.addEventListener("change", () => this.followSwitch());
    this.scope.addEventListener("focusin", ({ target }) => target.closest(".tc-editor") && (this.isWritten = box.contains(target)));
    this.scope.addEventListener("telecast:file", ({ detail }) => this.placeFile(detail));
    this.scope.addEventListener("telecast:file-removed", ({ detail }) => area.hidden && this.view.dispatch(removeFile(this.view.state, detail)));
    // Others also write to the field: a script that restores a form, and the browser after Back.
    const follow = () => {
      if (area.hidden && (area.value !== this.drawn || this.isArticle !== this.wasArticle)) this.redraw();
      this.checkSize();
    };
    area.addEventListener("input", follow);
    area.addEventListener("change", follow);
    addEventListener("pageshow", () => setTimeout(follow));
  }

  // Shows the field's text, or its source if the editor cannot hold it. Tells which.
  redraw() {
    let doc = null;
    try {
      if (this.area.value.length <= (this.isArticle ? MOST_RICH_ARTICLE : MOST_RICH)) doc = read(this.area.value, this.isArticle);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
    }
    this.wasArticle = this.isArticle;
    this.box.querySelector("[data-article-toolbar]").hidden = !this.isArticle;
    this.box.querySelector("[data-add-file]").hidden = !this.scope.querySelector("[data-choose]");
    if (doc) {
      doc = withLastLine(states.EditorState.create({ doc }).tr)?.doc ?? doc;
      const own = keymap.keymap({
        Enter: ({ selection }) => this.openField(selection.node, selection.from),
        "Mod-k": () => this.format("link"),
      });
      const plugins = [history.history(), own, ...articlePlugins, keys, typedLiquid];
      // An empty first line is there to be written on, above a footer.
      const selection = this.area.value.startsWith("\n") ? states.Selection.atStart(doc) : states.Selection.atEnd(doc);
      this.view.updateState(states.EditorState.create({ doc, plugins, selection }));
      this.drawn = this.area.value;
      this.box.dispatchEvent(new Event("telecast:drawn", { bubbles: true }));
    }
    this.showSource(!doc);
    return Boolean(doc);
  }

  apply(transaction) {
    const state = this.view.state.apply(transaction);
    this.view.updateState(state);
    for (const button of this.buttons) button.setAttribute("aria-pressed", FORMATS[button.dataset.format].isActive(state));
    this.box.querySelector("[data-in-table]").hidden = !isInTable(state);
    if (!transaction.docChanged) return;
    // The offer repeats the paste, so it holds only until the next edit.
    this.offer.hidden = !(this.pasted && transaction.getMeta("uiEvent") === "paste");
    closePanels(this.box);
    this.area.value = write(state.doc);
    this.drawn = this.area.value;
    this.announce();
  }

  // While nothing is written, a click in the free space after the footer means the empty first line.
  startAboveFooter({ clientX, clientY }) {
    const { doc, tr } = this.view.state;
    const end = this.view.coordsAtPos(states.Selection.atEnd(doc).from);
    const isAfter = clientY > end.bottom || (clientY > end.top && clientX > end.right + NEAR);
    if (!isAfter || !this.area.value.startsWith("\n")) return false;
    this.view.dispatch(tr.setSelection(states.Selection.atStart(doc)));
    this.view.focus();
    return true;
  }

  announce() {
    this.area.dispatchEvent(new Event("input", { bubbles: true }));
  }

  format(name) {
    this.view.focus();
    if (name === "link") editLink(this.box, this.view, this.isArticle);
    else FORMATS[name].toggle(this.view.state, this.view.dispatch);
    return true;
  }

  openField(node, at) {
    if (node?.type !== schema.nodes.field) return false;
    editField(this.box, this.view, at);
    return true;
  }

  insert(liquid) {
    const { area, view } = this;
    if (area.hidden) {
      const { storedMarks, selection, tr } = view.state;
      const nodes = inlineNodes(liquid, storedMarks ?? selection.$from.marks());
      view.dispatch(tr.replaceSelection(new model.Slice(model.Fragment.from(nodes), 0, 0)));
      view.focus();
    } else {
      area.setRangeText(liquid, area.selectionStart, area.selectionEnd, "end");
      area.focus();
      this.announce();
    }
  }

  notePaste({ lost = new Set(), files = [], suitsArticle, foreign }) {
    this.showLost(lost);
    this.pasted = suitsArticle && this.articleSwitch && !this.isArticle ? { foreign, before: this.view.state } : null;
    if (files.length) this.box.dispatchEvent(new CustomEvent("telecast:pasted-files", { bubbles: true, detail: files }));
  }

  pasteAsArticle() {
    const { foreign, before } = this.pasted ?? {};
    if (!before || this.isArticle) return;
    this.articleSwitch.click();
    this.view.updateState(before);
    this.view.pasteHTML(foreign);
    this.view.focus();
  }

  followSwitch() {
    this.offer.hidden = true;
    if (this.area.hidden) this.redraw();
    else this.toggleSource();
  }

  // A file that is added to an article goes where the cursor last was.
  placeFile({ name, type }) {
    const isFirst = this.scope.querySelector(".tc-editor") === this.box;
    if (!this.isArticle || !(this.isWritten ?? isFirst)) return;
    if (this.area.hidden) this.view.dispatch(insertFile(this.view.state, fileTag(name, type)));
    else this.insert(fileTag(name, type));
  }

  showLost(lost) {
    const note = this.box.querySelector("[data-lost]");
    note.hidden = !lost.size;
    for (const item of note.querySelectorAll("li")) item.hidden = !lost.has(item.dataset.kind);
  }

  showSource(wanted) {
    [this.area.hidden, this.view.dom.hidden] = [!wanted, wanted];
    this.sourceButton.setAttribute("aria-pressed", wanted);
    for (const button of this.buttons) button.disabled = wanted;
    this.box.querySelector("[data-only-source]").hidden = true;
    closePanels(this.box);
  }

  async toggleSource() {
    const { area } = this;
    if (area.hidden) return this.showSource(true);
    if (this.redraw()) return;
    // People write HTML in many ways, and only the server knows them all.
    const typed = area.value;
    const body = new URLSearchParams({ text: typed, csrfmiddlewaretoken: area.form.elements.csrfmiddlewaretoken.value });
    if (this.isArticle) body.set("article", "");
    const request = fetch(this.box.dataset.tidy, { method: "POST", body, redirect: "error" });
    const { text, problem } = await request.then((answer) => answer.json()).catch(() => ({}));
    if (area.value !== typed) return;
    area.value = text ?? typed;
    this.announce();
    if (this.redraw()) return;
    const note = this.box.querySelector("[data-only-source]");
    [note.hidden, note.lastElementChild.textContent] = [false, problem ?? ""];
  }

  pasteHugeText(event) {
    const text = event.clipboardData.getData("text/plain");
    if (!this.area.hidden || text.length <= MOST_RICH) return;
    event.preventDefault();
    event.stopPropagation();
    this.showSource(true);
    this.area.value += escape(text);
    this.announce();
  }

  // Such a text is not submitted, so that it stays here however large it is.
  checkSize() {
    const { area } = this;
    const isTooLong = !area.closest(".tc-part[hidden]") && new Blob([area.value]).size > area.dataset.mostTextBytes;
    area.setCustomValidity(isTooLong ? area.dataset.tooLong : "");
    if (isTooLong) this.showSource(true);
  }

  holdBack(event) {
    if (!this.area.validity.customError) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    this.area.reportValidity();
  }
}

function enhance(root) {
  for (const box of root.querySelectorAll(".tc-editor")) {
    if (!box.querySelector(".tc-rich")) new Editor(box);
  }
}

enhance(document);
document.querySelector("[data-new] .tc-rich")?.focus({ preventScroll: true });
// The part that the address names is ready to be typed in, once the browser has gone to it.
addEventListener("load", () => document.querySelector("[data-message]:target .tc-rich")?.focus({ preventScroll: true }));
document.addEventListener("telecast:added", ({ target }) => enhance(target));
