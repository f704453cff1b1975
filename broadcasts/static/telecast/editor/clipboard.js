// What happens when something is copied, pasted or dropped.
import { ArticleConverter } from "./article-pasting.js";
import { model } from "./library.js";
import { isLink } from "./links.js";
import { convert } from "./pasting.js";
import { Unreadable, inlineNodes, read } from "./reading.js";
import { schema } from "./schema.js";
import { escapeAddress } from "./writing.js";

function documentOf(html, isArticle) {
  try {
    return read(html, isArticle);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    // Stray braces, as in a piece of code, have passed for a field that cuts across formats.
    return read(html.replace(/(?<=^|>)[^<]+/g, (text) => text.replaceAll("{", "&#123;")), isArticle);
  }
}

// Blocks that do not fit together go in as lines, as they would in any message.
function converted(foreign, plain, isArticle) {
  try {
    const result = convert(foreign, plain, isArticle ? new ArticleConverter() : undefined);
    return { ...result, doc: documentOf(result.html, isArticle) };
  } catch (error) {
    if (!(isArticle && error instanceof Unreadable)) throw error;
    return converted(foreign, plain, false);
  }
}

// `notePaste` is called for each paste, with the kinds of thing that could not be kept.
export function clipboardProps(notePaste, isArticle) {
  let plain = "";
  const notePlain = (_view, event) => void (plain = (event.clipboardData ?? event.dataTransfer)?.getData("text/plain") ?? "");
  return {
    handleDOMEvents: { paste: notePlain, drop: notePlain },

    transformPastedHTML(foreign) {
      const isOfArticle = /data-tc-block|<(mark|sub|sup)>/.test(foreign);
      const isOwn = /data-tc-(line|block)/.test(foreign) && (isArticle() || !isOfArticle);
      const { doc, ...paste } = isOwn ? {} : converted(foreign, plain, isArticle());
      notePaste({ ...paste, foreign });
      if (isOwn) return foreign;
      const holder = document.createElement("div");
      model.DOMSerializer.fromSchema(schema).serializeFragment(doc.content, {}, holder);
      return holder.innerHTML;
    },

    // A block that is pasted stays one, and does not run into the line at the cursor.
    transformPasted({ content, openStart, openEnd }, { state }) {
      const isWhole = (node) => node?.type.spec.tags && (content.childCount > 1 || !state.selection.$from.parent.content.size && state.selection.$from.depth < 2);
      return new model.Slice(content, isWhole(content.firstChild) ? 0 : openStart, isWhole(content.lastChild) ? 0 : openEnd);
    },

    // ProseMirror's own would drop blank lines, and double the others on copying.
    clipboardTextParser(text, $position) {
      notePaste({});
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
