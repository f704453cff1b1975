// Reads Telegram's HTML, in the normal form that the server gives it, into the editor's document.
import { PIECE, fieldOf, split } from "./liquid.js";
import { schema } from "./schema.js";

export class Unreadable extends Error {}

const ADDRESS = String.raw`(?:${PIECE}|[^"{]|\{(?![{%]))*`;
const TOKEN = new RegExp(
  [
    `(?<piece>${PIECE})`,
    String.raw`(?<whole>&#123;|<(?<name>tg-emoji|tg-time) [^<>]*>.*?</\k<name>>)`,
    `(?<opens><pre><code[^<>]*>(?=(?:(?!</code>).)*</code></pre>)|<a href="${ADDRESS}">|<[a-z][^<>]*>)`,
    "(?<closes></[a-z-]+>)",
  ].join("|"),
  "gs",
);
const STYLES = { "<b>": "bold", "<i>": "italic", "<u>": "underline", "<s>": "strike", "<tg-spoiler>": "spoiler" };
const CHARACTERS = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#123;": "{" };

export const decode = (html) => html.replace(/&(?:amp|lt|gt|quot|#123);/g, (written) => CHARACTERS[written]);
export const closingTags = (opening) => opening.match(/^<[a-z-]+|(?<=^<pre>)<code/g).reverse().map((tag) => `</${tag.slice(1)}>`);

// One line's text, with a chip for each field.
export function inlineNodes(text, marks) {
  const node = (part, n) =>
    n % 2 && fieldOf(part) ? schema.node("field", { liquid: part }, null, marks) : part && schema.text(part, marks);
  return split(text).map(node).filter(Boolean);
}

function formatOf(tag, depth) {
  const { nodes, marks } = schema;
  let match;
  if (STYLES[tag]) return { mark: marks[STYLES[tag]].create({ depth }) };
  if ((match = /^<a(?: href="(.*)")?>$/s.exec(tag))) return { mark: marks.link.create({ address: match[1] ?? "", depth }) };
  if ((match = /^<code(?: class="language-([^"]+)")?>$/.exec(tag))) return { mark: marks.code.create({ language: match[1] ?? "", depth }) };
  if ((match = /^<blockquote( expandable)?>$/.exec(tag))) return { type: nodes.quote, attrs: { expandable: Boolean(match[1]), depth } };
  if ((match = /^<pre>(<code[^<>]*>)?$/.exec(tag))) return { type: nodes.pre, attrs: { code: match[1] ?? "", depth } };
  throw new Unreadable();
}

class Reader {
  blocks = [{ type: schema.nodes.doc, children: [] }];
  open = []; // for each closing tag that is still to come, what it ends
  line = { attrs: {}, content: [] }; // null just after a block

  get marks() {
    return this.open.reduce((set, { mark }) => (mark && !mark.type.isInSet(set) ? mark.addToSet(set) : set), []);
  }

  add(nodes) {
    if (!nodes.length) return;
    this.line ??= { attrs: { hasBreak: false }, content: [] };
    this.line.content.push(...nodes);
  }

  addText(text) {
    for (const [n, part] of text.split("\n").entries()) {
      if (n > 0) {
        this.endLine();
        this.line = { attrs: { carried: this.marks.map(({ type, attrs }) => type.spec.tag(attrs)) }, content: [] };
      }
      this.add(inlineNodes(part, this.marks));
    }
  }

  addEscaped(html) {
    if (/<|&(?!amp;|lt;|gt;|quot;)#?\w+;/.test(html)) throw new Unreadable();
    this.addText(decode(html));
  }

  endLine() {
    if (this.line) this.blocks.at(-1).children.push(schema.node("line", this.line.attrs, this.line.content));
    this.line = null;
  }

  start(tag) {
    const { mark, type, attrs } = formatOf(tag, this.open.length);
    const same = mark?.type.isInSet(this.marks);
    if (same && same.type.spec.tag(same.attrs) !== tag) throw new Unreadable(); // a link within another
    const [inner, outer] = closingTags(tag);
    if (outer) this.open.push({ closing: outer, isBlock: true }, { closing: inner });
    else this.open.push({ closing: inner, mark, isBlock: !mark });
    if (mark) return;
    if (!this.blocks.at(-1).type.contentMatch.matchType(type)) throw new Unreadable();
    if (this.line?.content.length) this.endLine();
    this.line ??= { attrs: { hasBreak: false }, content: [] };
    this.blocks.push({ type, attrs, children: [] });
  }

  end(tag) {
    const ended = this.open.pop();
    if (ended?.closing !== tag) throw new Unreadable();
    if (!ended.isBlock) return;
    this.endLine();
    const { type, attrs, children } = this.blocks.pop();
    this.blocks.at(-1).children.push(type.create(attrs, children));
  }
}

// Throws Unreadable rather than lose anything.
export function read(html) {
  const reader = new Reader();
  let position = 0;
  for (const token of html.matchAll(TOKEN)) {
    const { piece, whole, opens, closes } = token.groups;
    reader.addEscaped(html.slice(position, token.index));
    position = token.index + token[0].length;
    if (piece) reader.addText(piece);
    else if (opens) reader.start(opens);
    else if (closes) reader.end(closes);
    else reader.add([schema.node("whole", { html: whole, text: decode(whole.replace(/<[^<>]*>/g, "")) }, null, reader.marks)]);
  }
  reader.addEscaped(html.slice(position));
  if (reader.open.length) throw new Unreadable();
  reader.endLine();
  return schema.node("doc", null, reader.blocks[0].children);
}
