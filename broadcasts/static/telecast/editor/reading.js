// Reads Telegram's HTML, in the normal form that the server gives it, into the editor's document.
import { articleType, isOfArticle } from "./article-schema.js";
import { PIECE, fieldOf, split } from "./liquid.js";
import { schema } from "./schema.js";

export class Unreadable extends Error {}

const ADDRESS = String.raw`(?:${PIECE}|[^"{]|\{(?![{%]))*`;
const TOKEN = new RegExp(
  [
    `(?<piece>${PIECE})`,
    String.raw`(?<whole>&#123;|<a name="[^"<>]*"></a>|<(?<name>tg-emoji|tg-time) [^<>]*>.*?</\k<name>>)`,
    String.raw`(?<leaf><hr>|<img src=[^<>]*>|<(?<file>video|audio|tg-document) src=[^<>]*></\k<file>>)`,
    `(?<opens><pre><code[^<>]*>(?=(?:(?!</code>).)*</code></pre>)|<a href="${ADDRESS}">|<[a-z][^<>]*>)`,
    "(?<closes></[a-z1-6-]+>)",
  ].join("|"),
  "gs",
);
const STYLES = { "<b>": "bold", "<i>": "italic", "<u>": "underline", "<s>": "strike", "<tg-spoiler>": "spoiler", "<mark>": "mark", "<sub>": "sub", "<sup>": "sup" };
const CHARACTERS = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#123;": "{" };

export const decode = (html) => html.replace(/&(?:amp|lt|gt|quot|#123);/g, (written) => CHARACTERS[written]);
export const closingTags = (opening) => opening.match(/^<[a-z1-6-]+|(?<=^<pre>)<code/g).reverse().map((tag) => `</${tag.slice(1)}>`);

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
  if ((match = articleType(schema, tag)) && !match.isLeaf) return { type: match, attrs: { opening: tag } };
  throw new Unreadable();
}

function made(type, attrs, children) {
  const node = type.create(attrs, children);
  if (!type.validContent(node.content)) throw new Unreadable();
  return node;
}

export function needsArticle(fragment) {
  let found = false;
  fragment.descendants(({ type, marks }) => void (found ||= [type, ...marks.map((mark) => mark.type)].some(isOfArticle)));
  return found;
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
    if (this.line?.content.length) this.endLine();
    this.line ??= { attrs: { hasBreak: false }, content: [] };
    this.blocks.push({ type, attrs, children: [] });
  }

  addLeaf(opening) {
    if (this.line?.content.length) this.endLine();
    this.line = null;
    this.blocks.at(-1).children.push(articleType(schema, opening).create({ opening }));
  }

  end(tag) {
    const ended = this.open.pop();
    if (ended?.closing !== tag) throw new Unreadable();
    if (!ended.isBlock) return;
    this.endLine();
    const { type, attrs, children } = this.blocks.pop();
    this.blocks.at(-1).children.push(made(type, attrs, children));
  }
}

// Throws Unreadable rather than lose anything.
export function read(html, isArticle) {
  const reader = new Reader();
  let position = 0;
  for (const token of html.matchAll(TOKEN)) {
    const { piece, whole, leaf, opens, closes } = token.groups;
    reader.addEscaped(html.slice(position, token.index));
    position = token.index + token[0].length;
    if (piece) reader.addText(piece);
    else if (leaf) reader.addLeaf(leaf);
    else if (opens) reader.start(opens);
    else if (closes) reader.end(closes);
    else reader.add([schema.node("whole", { html: whole, text: decode(whole.replace(/<[^<>]*>/g, "")) }, null, reader.marks)]);
  }
  reader.addEscaped(html.slice(position));
  if (reader.open.length) throw new Unreadable();
  reader.endLine();
  const doc = made(schema.nodes.doc, null, reader.blocks[0].children);
  if (!isArticle && needsArticle(doc)) throw new Unreadable();
  return doc;
}
