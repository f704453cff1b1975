// Writes the editor's document as Telegram's HTML.
//
// The document is first cut into runs, each a piece of HTML with the tags that are open around it.
import { roleOf, split } from "./liquid.js";
import { closingTags } from "./reading.js";

// Where two formats overlap, one must be closed and opened again. Readers would notice that of
// these, and of the first the most.
const KEPT_IN_ONE_PIECE = { quote: 4, pre: 3, link: 2, code: 1 };
const ARTICLE_BLOCK = 5;

export const escape = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const escapeAddress = (address) =>
  split(address).map((part, n) => (n % 2 ? part : escape(part).replaceAll('"', "&quot;"))).join("");

export function write(doc) {
  const runs = runsOf(doc);
  separateBraces(runs);
  formatLineBreaks(runs);
  balanceConditions(runs);
  return nest(runs);
}

function tagOf(format) {
  const { type, attrs } = format;
  return { opening: type.spec.tag(attrs), rank: type.spec.tags ? ARTICLE_BLOCK : (KEPT_IN_ONE_PIECE[type.name] ?? 0), isBlock: Boolean(format.isBlock) };
}

function runsOf(doc) {
  const runs = [];
  const markTags = new Map(); // equal marks share a tag, while two quotes in a row stay two
  let before = null; // the blocks around the previous line
  let wasOfArticle = false;

  function shared(mark) {
    const tag = tagOf(mark);
    if (!markTags.has(tag.opening)) markTags.set(tag.opening, tag);
    return markTags.get(tag.opening);
  }

  // A file or a rule counts as a line.
  function addLine(line, blocks) {
    const isOfArticle = line.isLeaf || blocks.some(({ tag }) => tag.rank === ARTICLE_BLOCK);
    if (before) {
      const around = blocks.filter((block) => before.includes(block));
      const isAtEdge = around.length < Math.max(blocks.length, before.length);
      const tags = around.map(({ tag }) => tag);
      if (isAtEdge ? isOfArticle || wasOfArticle : line.isLeaf) runs.push({ html: "\n", tags });
      else if (line.attrs.hasBreak || !isAtEdge) runs.push({ html: "\n", tags, carried: line.attrs.carried });
    }
    [before, wasOfArticle] = [blocks, isOfArticle];
    // An article's blocks nest as the document has them, and an empty cell keeps its place.
    const outer = isOfArticle ? blocks.map(({ tag }) => ({ tag, depth: -Infinity })) : blocks;
    if (isOfArticle && !line.childCount) runs.push({ html: line.attrs.opening ?? "", tags: blocks.map(({ tag }) => tag) });
    line.forEach((node) => {
      const formats = [...outer, ...node.marks.map((mark) => ({ tag: shared(mark), depth: mark.attrs.depth }))];
      const tags = formats.sort((a, b) => a.depth - b.depth || 0).map(({ tag }) => tag);
      if (!node.isText) return runs.push({ html: node.attrs.liquid ?? node.attrs.html, tags });
      for (const [n, part] of split(node.text).entries()) {
        if (n % 2) runs.push({ html: part, tags, role: roleOf(part) });
        else if (part) runs.push({ html: escape(part), tags });
      }
    });
  }

  function addBlock(block, blocks) {
    block.forEach((child) => {
      if (child.isTextblock || child.isLeaf) addLine(child, blocks);
      else addBlock(child, [...blocks, { tag: tagOf(child), depth: child.attrs.depth }]);
    });
  }

  addBlock(doc, []);
  return runs;
}

// A brace would join the braces of a field that follows. Before a line break it may begin Liquid.
function separateBraces(runs) {
  for (const [n, run] of runs.entries()) {
    if (runs[n + 1]?.html !== "\n") run.html = run.html.replace(/\{$/, "&#123;");
  }
}

// A line break keeps a format that it was stored with, while the text beside it still has that.
function formatLineBreaks(runs) {
  for (const inOrder of [runs, runs.toReversed()]) {
    let beside = [];
    for (const run of inOrder) {
      if (!run.carried) beside = run.tags;
      else run.tags = [...new Set([...beside.filter((tag) => run.tags.includes(tag) || run.carried.includes(tag.opening)), ...run.tags])];
    }
  }
}

// The HTML must be valid whichever branch of a condition is taken. So a format stays open across a
// condition's own tags only if it covers the whole condition.
function balanceConditions(runs) {
  const open = [];
  for (const run of runs) {
    if (run.role === "opens") open.push({ own: [], everywhere: run.tags });
    for (const condition of open) condition.everywhere = condition.everywhere.filter((tag) => run.tags.includes(tag));
    if (run.role) open.at(-1)?.own.push(run);
    if (run.role === "closes" && open.length) {
      const { own, everywhere } = open.pop();
      for (const each of own) each.tags = each.tags.filter((tag) => tag.isBlock || everywhere.includes(tag));
    }
  }
}

// The index after the last run that `tag` can enclose, if it is opened at `start`.
function reach(runs, start, tag) {
  let end = start;
  while (runs[end]?.tags.includes(tag)) end++;
  const wouldCut = (other) => other.rank > tag.rank && runs[end - 1].tags.includes(other);
  while (end > start && runs[end]?.tags.some(wouldCut)) end--;
  return end;
}

// The tag that reaches furthest goes outside.
function nest(runs) {
  let html = "";
  for (let start = 0; start < runs.length; ) {
    const { tags } = runs[start];
    if (!tags.length) {
      html += runs[start++].html;
      continue;
    }
    const ends = tags.map((tag) => reach(runs, start, tag));
    const end = Math.max(...ends);
    const outer = tags[ends.indexOf(end)];
    const inside = runs.slice(start, end).map((run) => ({ ...run, tags: run.tags.filter((tag) => tag !== outer) }));
    html += outer.opening + nest(inside) + closingTags(outer.opening).join("");
    start = end;
  }
  return html;
}
