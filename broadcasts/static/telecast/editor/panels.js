// The small forms under the toolbar, which edit a link and a field's fallback.
import { state as states } from "./library.js";
import { completed, isArticleLink, isLink } from "./links.js";
import { fieldOf, split, writeField } from "./liquid.js";
import { decode } from "./reading.js";
import { schema } from "./schema.js";
import { escapeAddress } from "./writing.js";

const { link } = schema.marks;

export function closePanels(box) {
  for (const panel of box.querySelectorAll("[data-panel]")) panel.hidden = true;
}

// `apply` and `remove` each give a transaction. An input that is not valid stops `apply`.
function open(box, view, name, { value, problemWith, apply, remove }) {
  closePanels(box);
  const panel = box.querySelector(`[data-panel=${name}]`);
  const input = panel.querySelector("[data-value]");
  const problem = panel.querySelector("[data-problem]");

  function finish(change) {
    panel.hidden = true;
    if (change) view.dispatch(change(input.value.trim()));
    view.focus();
  }
  function submit() {
    problem.hidden = !problemWith(input.value.trim());
    if (problem.hidden) finish(apply);
  }
  panel.querySelector("[data-apply]").onclick = submit;
  panel.querySelector("[data-clear]").onclick = () => finish(remove);
  panel.oninput = panel.onchange = (event) => event.stopPropagation(); // the message has not changed yet
  panel.onkeydown = (event) => {
    if (event.key === "Escape") finish();
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
    event.preventDefault();
    submit();
  };
  [panel.hidden, problem.hidden, input.value] = [false, true, value];
  input.focus();
  input.select();
}

// The whole link that the selection is in, or else the selection.
function linkAt({ selection: { from, to, $from } }) {
  const links = [];
  $from.parent.forEach((node, offset) => {
    const address = link.isInSet(node.marks)?.attrs.address;
    const [start, last] = [$from.start() + offset, links.at(-1)];
    if (address === undefined) return;
    if (last?.address === address && last.to === start) last.to += node.nodeSize;
    else links.push({ address, from: start, to: start + node.nodeSize });
  });
  return links.find((each) => each.from <= from && to <= each.to) ?? { address: "", from, to };
}

export function editLink(box, view, isArticle) {
  const { address, from, to } = linkAt(view.state);
  const words = box.querySelector("[data-words]");
  [words.value, words.closest("label").hidden] = ["", from < to];
  const remove = () => view.state.tr.removeMark(from, to, link);

  function apply(typed) {
    if (!typed) return remove();
    const mark = link.create({ address: escapeAddress(completed(typed)) });
    if (from < to) return view.state.tr.addMark(from, to, mark);
    const marks = mark.addToSet(view.state.selection.$from.marks());
    return view.state.tr.insert(from, schema.text(words.value.trim() || typed, marks));
  }
  const value = split(address).map((part, n) => (n % 2 ? part : decode(part))).join("");
  open(box, view, "link", { value, problemWith: (typed) => typed && !isLink(completed(typed)) && !(isArticle && isArticleLink(typed)), apply, remove });
}

export function editField(box, view, at) {
  const node = view.state.doc.nodeAt(at);
  const { name, fallback } = fieldOf(node.attrs.liquid);

  function apply(typed) {
    const tr = view.state.tr.setNodeAttribute(at, "liquid", writeField(name, typed));
    return tr.setSelection(states.TextSelection.create(tr.doc, at + 1));
  }
  const remove = () => view.state.tr.delete(at, at + 1);
  open(box, view, "field", { value: fallback, problemWith: (typed) => /[{}]|<\/?[a-z][^<>]*>/.test(typed), apply, remove });
}
