// What an article can hold beside that: blocks around lines, files, and three more formats.
//
// Each block keeps its `opening` tag as the server writes it.
const SHOWN = /\b(start|type|colspan|rowspan)="(\w+)"/g;

const nameIn = (opening) => /^<([\w-]+)/.exec(opening)?.[1];

// The first of `names` is the tag of a new one. `shownAs` is for a tag that would act in a page.
function block(names, content, { shownAs, ...more } = {}) {
  const tags = names.split(" ");
  function toDOM({ attrs: { opening } }) {
    const name = tags.includes(nameIn(opening)) ? nameIn(opening) : tags[0];
    const attributes = Object.fromEntries([...opening.matchAll(SHOWN)].map(([, key, value]) => [key, value]));
    const inner = name === "table" ? ["tbody", 0] : 0;
    return [shownAs ?? name, { ...attributes, "data-tc-block": name, "data-opening": opening }, ...(content ? [inner] : [])];
  }
  const getAttrs = ({ dataset }) => ({ opening: dataset.opening });
  const parseDOM = tags.map((name) => ({ tag: `[data-tc-block=${name}]`, getAttrs, priority: 60 }));
  const attrs = { opening: { default: `<${tags[0]}>` } };
  return { tags, content, attrs, defining: true, tag: ({ opening }) => opening, toDOM, parseDOM, ...more };
}

const free = { group: "block ofArticle" };

export const articleNodes = {
  heading: block("h1 h2 h3 h4 h5 h6", "line+", free),
  list: block("ul ol", "item+", free),
  item: block("li", "block+"),
  table: block("table", "caption? row+", { ...free, isolating: true }),
  caption: block("caption", "line+", { isolating: true }),
  row: block("tr", "cell+"),
  cell: block("td th", "line+", { isolating: true }),
  details: block("details", "summary? block+", { ...free, shownAs: "div" }),
  summary: block("summary", "line+", { shownAs: "div" }),
  gallery: block("figure tg-collage tg-slideshow", "file+ figcaption?", { ...free, shownAs: "figure" }),
  figcaption: block("figcaption", "(line | cite)+"),
  aside: block("aside", "(line | cite)+", free),
  cite: block("cite", "line+"),
  footer: block("footer", "line+", free),
  rule: block("hr", "", free),
  file: block("img video audio tg-document", "", { ...free, shownAs: "div", draggable: true }),
};

export const ARTICLE_STYLES = ["mark", "sub", "sup"];

export const isOfArticle = (type) => Boolean(type.spec.tags) || ARTICLE_STYLES.includes(type.name);

export const articleType = (schema, opening) => Object.values(schema.nodes).find(({ spec }) => spec.tags?.includes(nameIn(opening)));
