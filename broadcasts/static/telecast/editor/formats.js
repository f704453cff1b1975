// The toolbar's formats and the keys, as ProseMirror's commands.
import { ARTICLE_FORMATS } from "./article-formats.js";
import { commands, history, keymap, state as states, transform } from "./library.js";
import { schema } from "./schema.js";

const { line, quote, pre } = schema.nodes;

function markFormat(type) {
  const isActive = ({ doc, selection: { from, to, empty, $from }, storedMarks }) =>
    Boolean(empty ? type.isInSet(storedMarks ?? $from.marks()) : doc.rangeHasMark(from, to, type));
  return { isActive, toggle: commands.toggleMark(type, null, { removeWhenPresent: false }) };
}

// The selected lines, as children of the innermost block that `fits`.
function selectedLines({ selection }, fits) {
  const { $from, $to } = states.TextSelection.between(selection.$from, selection.$to);
  return $from.blockRange($to, fits);
}

function blockFormat(type, attrs = {}) {
  const within = (state) => selectedLines(state, (node) => node.type === type);
  const isActive = (state) => Boolean(within(state)) && within(state).parent.attrs.expandable === attrs.expandable;

  function toggle(state, dispatch) {
    const { tr } = state;
    const lines = within(state);
    if (isActive(state)) tr.lift(lines, lines.depth - 1);
    else if (lines) tr.setNodeMarkup(lines.$from.before(lines.depth), type, attrs);
    else wrap(tr, type, attrs);
    dispatch(tr);
    return true;
  }
  return { isActive, toggle };
}

function wrap(tr, type, attrs) {
  const lines = () => selectedLines(tr, (node) => node.type.contentMatch.matchType(type));
  // Telegram has no quote inside a quote, so the new block takes the place of those in it.
  const { start, end } = lines();
  const unfit = [];
  tr.doc.nodesBetween(start, end, (node, at) => {
    if (at >= start && node.isBlock && !type.contentMatch.matchType(node.type)) unfit.unshift(at);
  });
  if (unfit.some((at) => tr.doc.nodeAt(at).type.spec.tags)) return; // an article's block keeps its shape
  for (const at of unfit) {
    const $inside = tr.doc.resolve(at + 1);
    const whole = $inside.blockRange(tr.doc.resolve($inside.end()));
    tr.lift(whole, whole.depth - 1);
  }
  tr.wrap(lines(), transform.findWrapping(lines(), type, attrs));
}

export const FORMATS = {
  ...Object.fromEntries(Object.entries(schema.marks).map(([name, type]) => [name, markFormat(type)])),
  quote: blockFormat(quote, { expandable: false }),
  expandable: blockFormat(quote, { expandable: true }),
  pre: blockFormat(pre),
  ...ARTICLE_FORMATS,
};

// Bold and the like go on in the new line, and a link or a piece of code ends.
function newLine(state, dispatch) {
  const marks = (state.storedMarks ?? state.selection.$from.marks()).filter(({ type }) => !["link", "code"].includes(type.name));
  const tr = state.tr.deleteSelection();
  if (!tr.selection.$from.parent.isTextblock) return true;
  dispatch(tr.split(tr.selection.from, 1, [{ type: line }]).ensureMarks(marks).scrollIntoView());
  return true;
}

// Enter on an empty line at a block's edge leaves the block. Elsewhere it makes a blank line.
function leaveBlock(state, dispatch) {
  const { $cursor } = state.selection;
  if (!$cursor || $cursor.depth < 2 || $cursor.parent.content.size) return false;
  const isAtEdge = [0, $cursor.node(-1).childCount - 1].includes($cursor.index(-1));
  return isAtEdge && commands.lift(state, dispatch);
}

export const keys = keymap.keymap({
  ...commands.baseKeymap,
  Enter: commands.chainCommands(leaveBlock, newLine),
  "Shift-Enter": newLine,
  "Mod-Enter": newLine,
  "Mod-b": FORMATS.bold.toggle,
  "Mod-i": FORMATS.italic.toggle,
  "Mod-u": FORMATS.underline.toggle,
  "Mod-z": history.undo,
  "Mod-y": history.redo,
  "Shift-Mod-z": history.redo,
});
