// What a message can hold: exactly Telegram's formatting, and fields.
//
// Each format has `tag`, which gives its opening tag in Telegram's HTML. Its `depth` is how deep it
// was nested in the stored text, so that an edit in one place rewrites nothing in another.
import { ARTICLE_STYLES, articleNodes } from "./article-schema.js";
import { model } from "./library.js";

const NEW_MARK = { default: 1000 };
const NEW_BLOCK = { default: -1 };

const style = (name) => ({
  attrs: { depth: NEW_MARK },
  tag: () => `<${name}>`,
  toDOM: () => [name, 0],
  parseDOM: [{ tag: name }],
});

const nodes = {
  doc: { content: "block+" },
  line: {
    group: "block",
    content: "inline*",
    // Both describe the line break before it. A quote can begin or end in the middle of a line,
    // where there is none. `carried` lists the tags that were open across it.
    attrs: { hasBreak: { default: true }, carried: { default: [] } },
    toDOM: () => ["div", { "data-tc-line": "", dir: "auto" }, 0],
    parseDOM: [{ tag: "div", preserveWhitespace: true }],
  },
  quote: {
    group: "block",
    content: "(line | pre | ofArticle | cite)+",
    defining: true,
    attrs: { expandable: { default: false }, depth: NEW_BLOCK },
    tag: ({ expandable }) => (expandable ? "<blockquote expandable>" : "<blockquote>"),
    toDOM: ({ attrs }) => ["blockquote", { expandable: attrs.expandable ? "" : null }, 0],
    parseDOM: [{ tag: "blockquote", getAttrs: (element) => ({ expandable: element.hasAttribute("expandable") }) }],
  },
  pre: {
    group: "block",
    content: "line+",
    defining: true,
    attrs: { code: { default: "" }, depth: NEW_BLOCK }, // `code` is the tag that names its language
    tag: ({ code }) => `<pre>${code}`,
    toDOM: ({ attrs }) => ["pre", { "data-code": attrs.code }, 0],
    parseDOM: [{ tag: "pre", getAttrs: ({ dataset }) => ({ code: dataset.code ?? "" }) }],
  },
  ...articleNodes,
  text: { group: "inline" },
  field: {
    group: "inline",
    inline: true,
    attrs: { liquid: {} },
    leafText: ({ attrs }) => attrs.liquid,
    toDOM: ({ attrs }) => ["span", { "data-liquid": attrs.liquid }, attrs.liquid],
    parseDOM: [{ tag: "span[data-liquid]", getAttrs: ({ dataset }) => ({ liquid: dataset.liquid }) }],
  },
  // Kept or deleted as a whole: a custom emoji, a time, an anchor, or a brace that must not be read as Liquid.
  whole: {
    group: "inline",
    inline: true,
    attrs: { html: {}, text: {} },
    leafText: ({ attrs }) => attrs.text,
    toDOM: ({ attrs }) => ["span", { "data-whole": attrs.html }, attrs.text],
    parseDOM: [{ tag: "span[data-whole]", getAttrs: (element) => ({ html: element.dataset.whole, text: element.textContent }) }],
  },
};

const marks = {
  link: {
    attrs: { address: { default: "" }, depth: NEW_MARK }, // the address is escaped, as it is stored
    inclusive: false,
    tag: ({ address }) => (address ? `<a href="${address}">` : "<a>"),
    // With no href, because a draft's address has not been checked yet.
    toDOM: ({ attrs }) => ["a", { "data-address": attrs.address, title: attrs.address.replaceAll("&amp;", "&") }, 0],
    parseDOM: [{ tag: "a[data-address]", getAttrs: ({ dataset }) => ({ address: dataset.address }) }],
  },
  bold: style("b"),
  italic: style("i"),
  underline: style("u"),
  strike: style("s"),
  spoiler: style("tg-spoiler"),
  ...Object.fromEntries(ARTICLE_STYLES.map((name) => [name, style(name)])),
  code: {
    ...style("code"),
    attrs: { language: { default: "" }, depth: NEW_MARK },
    tag: ({ language }) => (language ? `<code class="language-${language}">` : "<code>"),
  },
};

export const schema = new model.Schema({ nodes, marks });
