// An article's part of the toolbar and its keys, as ProseMirror's commands.
import { commands, keymap, model, state as states } from "./library.js";
import { decode } from "./reading.js";
import { schema } from "./schema.js";
import { escape } from "./writing.js";

const { line, heading, list, item, table, row, cell, details, summary, rule, file } = schema.nodes;
const { Selection } = states;

// The innermost node of that type around the selection's start.
function around({ selection: { $from } }, type) {
  for (let depth = $from.depth; depth > 0; depth--) {
    if ($from.node(depth).type === type) return { node: $from.node(depth), from: $from.before(depth), to: $from.after(depth), depth };
  }
  return null;
}

const childrenOf = (node) => [...node.content.content];
const goTo = (tr, position, direction = 1) => tr.setSelection(Selection.near(tr.doc.resolve(position), direction)).scrollIntoView();

// Puts `nodes` in the place of a range, and leaves the cursor at the same place of the same line.
function rebuild({ tr, selection: { $head } }, { from, to }, nodes) {
  const linesBefore = (doc, end) => {
    const starts = [];
    doc.nodesBetween(from, end, (node, at) => void (node.type === line && starts.push(at + 1)));
    return starts;
  };
  const index = linesBefore(tr.doc, $head.pos).length - 1;
  tr.replaceWith(from, to, nodes);
  const start = linesBefore(tr.doc, tr.mapping.map(to))[index] ?? from;
  return goTo(tr, Math.min(start + $head.parentOffset, tr.doc.content.size));
}

// `wrapped` makes the blocks of some lines, and `unwrapped` gives the contents of one.
function wrapping(type, opening, wrapped, unwrapped) {
  const isActive = (state) => around(state, type)?.node.attrs.opening.slice(0, 3) === opening.slice(0, 3);

  function toggle(state, dispatch) {
    const present = around(state, type);
    if (isActive(state)) return dispatch(rebuild(state, present, unwrapped(present.node)));
    if (present) return dispatch(state.tr.setNodeMarkup(present.from, type, { opening }));
    const { $from, $to } = states.TextSelection.between(state.selection.$from, state.selection.$to);
    const range = $from.blockRange($to);
    if (!range?.parent.canReplaceWith(range.startIndex, range.endIndex, type)) return;
    const chosen = childrenOf(range.parent).slice(range.startIndex, range.endIndex);
    if (chosen.some((node) => node.type !== line)) return;
    const written = chosen.filter((node) => node.content.size);
    dispatch(rebuild(state, { from: range.start, to: range.end }, wrapped(written.length ? written : chosen.slice(0, 1))));
  }
  return { isActive, toggle };
}

const headingFormat = (opening) => wrapping(heading, opening, (lines) => heading.create({ opening }, lines), childrenOf);
const listFormat = (opening) =>
  wrapping(list, opening, (lines) => list.create({ opening }, lines.map((each) => item.create(null, each))), (node) => childrenOf(node).flatMap(childrenOf));

// In place of an empty line, and else after the innermost block that can have it as a neighbour.
function insert(state, node) {
  const { tr, selection: { $to } } = state;
  for (let depth = $to.depth; depth >= 0; depth--) {
    const index = $to.indexAfter(depth);
    if (!$to.node(depth).canReplaceWith(index, index, node.type)) continue;
    const to = depth === $to.depth ? $to.pos : $to.after(depth + 1);
    const from = depth === $to.depth - 1 && !$to.parent.content.size ? to - 2 : to;
    tr.replaceWith(from, to, node.isLeaf ? [node, line.create()] : node);
    return goTo(tr, from + 1);
  }
}

const action = (toggle) => ({ isActive: () => false, toggle });
const inserting = (make) => action((state, dispatch) => dispatch(insert(state, make())));
const newCell = (opening = "<td>") => cell.createAndFill({ opening });
const newRow = (length, opening) => row.create(null, Array.from({ length }, () => newCell(opening)));
const withoutAt = (nodes, index) => nodes.toSpliced(index, 1);

// `change` is given the table's rows, and the row and column of the cursor. It gives the new rows.
function tableAction(change) {
  return action((state, dispatch) => {
    const found = around(state, table);
    if (!around(state, cell)) return;
    const { $from } = state.selection;
    const rows = change(childrenOf(found.node), $from.index(found.depth), $from.index(found.depth + 1)).filter((each) => each.childCount);
    const rest = rows.some((each) => each.type === row) ? found.node.copy(model.Fragment.from(rows)) : line.create();
    dispatch(rebuild(state, found, rest));
  });
}

const inEachRow = (rows, change) => rows.map((each) => (each.type === row ? row.create(null, change(childrenOf(each))) : each));

export const ARTICLE_FORMATS = {
  title: headingFormat("<h1>"),
  heading: headingFormat("<h2>"),
  subheading: headingFormat("<h3>"),
  bullets: listFormat("<ul>"),
  numbers: listFormat("<ol>"),
  table: inserting(() => table.create({ opening: "<table bordered>" }, [newRow(2, "<th>"), newRow(2)])),
  details: inserting(() => details.create(null, [summary.createAndFill(), line.create()])),
  rule: inserting(() => rule.create()),
  addRow: tableAction((rows, at) => rows.toSpliced(at + 1, 0, newRow(rows[at].childCount))),
  addColumn: tableAction((rows, _at, column) => inEachRow(rows, (cells) => cells.toSpliced(column + 1, 0, newCell(`${cells.at(-1).attrs.opening.slice(0, 3)}>`)))),
  removeRow: tableAction(withoutAt),
  removeColumn: tableAction((rows, _at, column) => inEachRow(rows, (cells) => withoutAt(cells, column))),
};

export const isInTable = (state) => Boolean(around(state, cell));

export function fileTag(source, type = "image") {
  const name = { image: "img", video: "video", audio: "audio" }[type] ?? "tg-document";
  return `<${name} src="${escape(source).replaceAll('"', "&quot;").replaceAll("{", "&#123;")}">${name === "img" ? "" : `</${name}>`}`;
}

export const insertFile = (state, tag) => insert(state, file.create({ opening: tag }));

const sourceOf = ({ attrs }) => decode(/src="([^"]*)"/.exec(attrs.opening)?.[1] ?? "");

export function removeFile({ doc, tr }, name) {
  doc.descendants((node, at) => {
    if (node.type === file && sourceOf(node) === name) tr.deleteRange(tr.mapping.map(at), tr.mapping.map(at + 1));
  });
  return tr;
}

// The page draws the picture, since only it knows the message's files. None is fetched from elsewhere.
export function fileView(node) {
  const source = sourceOf(node);
  const dom = Object.assign(document.createElement("div"), { textContent: `${/^https?:/i.test(source) ? "🖼" : "📎"} ${source}` });
  dom.dataset.file = source;
  return { dom, ignoreMutation: ({ type }) => type !== "selection" };
}

// Enter makes the next item of a list, and ends a heading or a folded section's title.
function enter(state, dispatch) {
  const { $cursor } = state.selection;
  const type = $cursor?.depth > 1 && $cursor.node(-1).type;
  if (type === item && $cursor.parent.content.size) dispatch(state.tr.split($cursor.pos, 2).scrollIntoView());
  else if (type === summary) dispatch(goTo(state.tr, $cursor.after(-1)));
  else if (type === heading && !$cursor.parentOffset && $cursor.parent.content.size) dispatch(state.tr.insert($cursor.before(-1), line.create()));
  else if (type === heading) return commands.splitBlock(state, (tr) => dispatch(tr.lift(tr.selection.$from.blockRange(), $cursor.depth - 2)));
  else return false;
  return true;
}

// Past a table's first or last cell, Tab leaves the editor as it does elsewhere.
const toCell = (direction) => (state, dispatch) => {
  const present = around(state, cell);
  const next = present && Selection.findFrom(state.doc.resolve(direction > 0 ? present.to : present.from), direction, true);
  if (!next || around({ selection: next }, table)?.from !== around(state, table).from) return false;
  dispatch(state.tr.setSelection(next).scrollIntoView());
  return true;
};

function indent(state, dispatch) {
  const present = around(state, item);
  const before = present && state.doc.resolve(present.from).nodeBefore;
  if (!before) return false;
  const inner = before.lastChild.type === list ? before.lastChild : null;
  const opening = `${state.doc.resolve(present.from).parent.attrs.opening.slice(0, 3)}>`;
  const nested = inner ? inner.copy(inner.content.addToEnd(present.node)) : list.create({ opening }, present.node);
  const kept = childrenOf(before).slice(0, inner ? -1 : undefined);
  dispatch(rebuild(state, { from: present.from - before.nodeSize, to: present.to }, item.create(null, [...kept, nested])));
  return true;
}

// There must be a line to write on after a table or a picture.
export const withLastLine = (tr) => (tr.doc.lastChild.type.spec.tags ? tr.insert(tr.doc.content.size, line.create()) : null);

export const articlePlugins = [
  keymap.keymap({
    Enter: commands.chainCommands(commands.createParagraphNear, enter),
    Tab: commands.chainCommands(toCell(1), indent),
    "Shift-Tab": toCell(-1),
  }),
  new states.Plugin({ appendTransaction: (_transactions, _old, state) => withLastLine(state.tr) }),
];
