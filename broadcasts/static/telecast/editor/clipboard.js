// What happens when something is copied, pasted or dropped.
import { model } from "./library.js";
import { isLink } from "./links.js";
import { convert } from "./pasting.js";
import { Unreadable, inlineNodes, read } from "./reading.js";
import { schema } from "./schema.js";
import { escapeAddress } from "./writing.js";

function documentOf(html) {
  try {
    return read(html);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    // Stray braces, as in a piece of code, have passed for a field that cuts across formats.
    return read(html.replace(/(?<=^|>)[^<]+/g, (text) => text.replaceAll("{", "&#123;")));
  }
}

// `showLost` is called for each paste, with the kinds of thing that could not be kept.
export function clipboardProps(showLost) {
  let plain = "";
  const notePlain = (_view, event) => void (plain = (event.clipboardData ?? event.dataTransfer)?.getData("text/plain") ?? "");
  return {
    handleDOMEvents: { paste: notePlain, drop: notePlain },

    transformPastedHTML(foreign) {
      const isOwn = foreign.includes("data-tc-line");
      const { html, lost } = isOwn ? { lost: new Set() } : convert(foreign, plain);
      showLost(lost);
      if (isOwn) return foreign;
      const holder = document.createElement("div");
      model.DOMSerializer.fromSchema(schema).serializeFragment(documentOf(html).content, {}, holder);
      return holder.innerHTML;
    },

    // ProseMirror's own would drop blank lines, and double the others on copying.
    clipboardTextParser(text, $position) {
      showLost(new Set());
      const lines = text.split(/\r\n?|\n/).map((line) => schema.node("line", null, inlineNodes(line, $position.marks())));
      return new model.Slice(model.Fragment.from(lines), 1, 1);
    },
    clipboardTextSerializer: ({ content }) => content.textBetween(0, content.size, "\n"),

    // An address that is pasted over some words links them.
    handlePaste({ state, dispatch }, { clipboardData }) {
      const address = clipboardData?.getData("text/plain").trim() ?? "";
      const { from, to, empty } = state.selection;
      const isOverAddress = /:\/\//.test(state.doc.textBetween(from, to));
      if (empty || isOverAddress || address.startsWith("{{") || !isLink(address)) return false;
      dispatch(state.tr.addMark(from, to, schema.mark("link", { address: escapeAddress(address) })));
      return true;
    },
  };
}
