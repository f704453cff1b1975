// Turns each .tc-editor's text area into a rich-text editor. The text area stays the form's field,
// with Telegram's HTML. It is rewritten only by an edit, so a text that is left alone stays as it is.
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
const NEAR = 24; // pixels

class Editor {
  constructor(box) {
    this.box = box;
    this.area = box.querySelector("textarea");
    this.menu = box.querySelector("[data-insert]");
    this.sourceButton = box.querySelector("[data-source]");
    this.buttons = [...box.querySelectorAll("[data-format]")];
    // Only the first editor of a page lists the fields, of which there can be hundreds.
    const first = document.querySelector(".tc-editor [data-insert]");
    if (first !== this.menu) this.menu.innerHTML = first.innerHTML;
    this.view = this.makeView();
    this.listen();
    this.redraw();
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
      nodeViews: { field: chipView(labelOf, box.dataset.fallback) },
      dispatchTransaction: (transaction) => this.apply(transaction),
      handleClick: (view, position, event) => this.startAboveFooter(event),
      handleClickOn: (view, position, node, at) => view.editable && this.openField(node, at),
      ...clipboardProps((lost) => this.showLost(lost)),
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
    // Others also write to the field: a script that restores a form, and the browser after Back.
    const follow = () => {
      if (area.hidden && area.value !== this.drawn) this.redraw();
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
      if (this.area.value.length <= MOST_RICH) doc = read(this.area.value);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
    }
    if (doc) {
      const own = keymap.keymap({
        Enter: ({ selection }) => this.openField(selection.node, selection.from),
        "Mod-k": () => this.format("link"),
      });
      const plugins = [history.history(), own, keys, typedLiquid];
      // An empty first line is there to be written on, above a footer.
      const selection = this.area.value.startsWith("\n") ? states.Selection.atStart(doc) : states.Selection.atEnd(doc);
      this.view.updateState(states.EditorState.create({ doc, plugins, selection }));
      this.drawn = this.area.value;
    }
    this.showSource(!doc);
    return Boolean(doc);
  }

  apply(transaction) {
    const state = this.view.state.apply(transaction);
    this.view.updateState(state);
    for (const button of this.buttons) button.setAttribute("aria-pressed", FORMATS[button.dataset.format].isActive(state));
    if (!transaction.docChanged) return;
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
    if (name === "link") editLink(this.box, this.view);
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
