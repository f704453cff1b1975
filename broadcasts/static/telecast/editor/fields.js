// Fields as chips, and other Liquid as marked text.
import { state as states, view as views } from "./library.js";
import { PIECE, fieldOf } from "./liquid.js";
import { schema } from "./schema.js";

// `labelOf` gives staff's word for a field's name, and `pattern` the words around a fallback.
export function chipView(labelOf, pattern) {
  return (node) => {
    const { name, fallback } = fieldOf(node.attrs.liquid) ?? { name: node.attrs.liquid };
    const dom = Object.assign(document.createElement("span"), { className: "tc-chip", textContent: labelOf(name) });
    if (fallback) dom.append(Object.assign(document.createElement("span"), { textContent: ` ${pattern.replace("%s", () => fallback)}` }));
    return { dom };
  };
}

export const typedLiquid = new states.Plugin({
  props: {
    decorations({ doc }) {
      const found = [];
      doc.descendants((node, at) => {
        for (const { index, 0: piece } of node.text?.matchAll(new RegExp(PIECE, "g")) ?? []) {
          found.push(views.Decoration.inline(at + index, at + index + piece.length, { class: "tc-liquid", spellcheck: "false" }));
        }
      });
      return views.DecorationSet.create(doc, found);
    },

    // A typed field becomes a chip with its last brace.
    handleTextInput({ state, dispatch }, from, to, typed) {
      const before = state.doc.resolve(from).nodeBefore;
      const piece = /\{\{[^{}]*\}\}$/.exec((before?.text ?? "") + typed)?.[0];
      if (!piece || piece.length < typed.length || !fieldOf(piece)) return false;
      const chip = schema.node("field", { liquid: piece }, null, before?.marks);
      dispatch(state.tr.replaceWith(from - (piece.length - typed.length), to, chip));
      return true;
    },
  },
});
