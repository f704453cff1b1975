// Turns other programs' HTML into an article's, which keeps its headings, lists, tables and pictures.
import { fileTag } from "./article-formats.js";
import { isArticleLink, isLink } from "./links.js";
import { isWordMarker, wordListLevel } from "./office.js";
import { Converter, EMOJI, contextIn } from "./pasting.js";
import { closingTags } from "./reading.js";
import { isHidden } from "./styles.js";

// The block in which each of these must stand. The others may stand wherever a paragraph may.
const PARENTS = { li: /^[uo]l$/, tr: /^table$/, caption: /^table$/, td: /^tr$/, th: /^tr$/, summary: /^details$/ };
const FREE = /^(h[1-6]|ul|ol|table|details|hr)$/;
const HOLDS_BLOCKS = /^(li|details|)$/;

export class ArticleConverter extends Converter {
  isAfterBlock = false;

  children(parent, context) {
    if (parent.localName === "body") nestLists(parent);
    if (parent.localName === "a" && isArticleLink(parent.getAttribute("href") ?? "")) context.address = parent.getAttribute("href");
    super.children(parent, context);
  }

  element(element, outer) {
    const { localName: name } = element;
    const parent = outer.block ?? "";
    const fits = PARENTS[name]?.test(parent) ?? (FREE.test(name) && HOLDS_BLOCKS.test(parent));
    if (!fits || outer.isPre || isHidden(element) || isLayout(element)) return super.element(element, outer);
    if (name === "hr") return this.leaf("<hr>");
    // Headings are bold by themselves.
    const context = { ...(/^(h\d|th|summary)$/.test(name) ? outer : contextIn(element, outer)), block: name };
    if (!HOLDS_BLOCKS.test(name)) context.isQuote = true; // so that no quote begins in it
    const opening = openingOf(element);
    const waiting = this.openings;
    this.openings += opening;
    this.children(element, context);
    if (this.openings && /^t[dh]$/.test(name)) this.flush("");
    if (this.openings) this.openings = waiting;
    else Object.assign(this, { html: this.html + closingTags(opening), isAfterBlock: true });
  }

  block(name, element, context) {
    super.block(name, element, context);
    this.isAfterBlock ||= this.html.endsWith(`</${name}>`);
  }

  write(text, context) {
    if (text && (this.openings || this.isAfterBlock)) [this.breaks, this.isAfterBlock] = [1, false];
    super.write(text, context);
  }

  words(data, { shrink, ...context }) {
    const small = shrink && { [shrink.mark === "^" ? "sup" : "sub"]: true };
    super.words(data, { ...context, styles: { ...context.styles, ...small } });
  }

  flush(html) {
    this.html += (this.html && "\n") + this.openings + html;
    Object.assign(this, { openings: "", breaks: 0, space: null });
  }

  leaf(html) {
    this.flush(html);
    this.isAfterBlock = true;
  }

  picture(element, context) {
    const address = element.getAttribute("src") ?? "";
    if (EMOJI.test(element.alt.trim()) || context.isPre || !HOLDS_BLOCKS.test(context.block ?? "")) return super.picture(element, context);
    if (element.getAttribute("width") === "1") return; // it only counts readers
    const file = fileIn(address);
    if (file) this.files.push(file);
    if (file || (/^https?:/i.test(address) && isLink(address))) this.leaf(fileTag(file?.name ?? address));
    else this.lost.add("pictures");
  }
}

function openingOf(element) {
  const { localName: name } = element;
  if (name === "ol") return `<ol${element.start > 1 ? ` start="${element.start}"` : ""}${/^[aAiI]$/.test(element.type) ? ` type="${element.type}"` : ""}>`;
  const spans = ["colSpan", "rowSpan"].filter((key) => element[key] > 1).map((key) => ` ${key.toLowerCase()}="${element[key]}"`);
  return name === "table" ? "<table bordered>" : `<${name}${spans.join("")}>`;
}

// A mail's tables only arrange its page.
const isLayout = (element) =>
  element.localName === "table" && (element.role === "presentation" || element.querySelector("table") || ![...element.rows].some(({ cells }) => cells.length > 1));

function fileIn(address) {
  const [, type, encoded] = /^data:image\/(png|jpeg|gif|webp);base64,((?:[a-z\d+/]{4})*(?:[a-z\d+/]{2}==|[a-z\d+/]{3}=)?)$/i.exec(address) ?? [];
  if (!encoded) return null;
  const name = `picture-${Math.random().toString(36).slice(2, 8)}.${type}`;
  return new File([Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0))], name, { type: `image/${type}` });
}

// Word processors write a list flat, and give each item its level.
function nestLists(body) {
  const page = body.ownerDocument;
  for (const flat of body.querySelectorAll(":is(ul, ol):not(:is(ul, ol) *):has(> :not(li), :is(ul, ol) > :not(li))")) {
    const items = [...flat.querySelectorAll("li, p")].filter((each) => each.matches("li") || wordListLevel(each)).map(describeItem);
    if (!items.length) continue;
    const holder = page.createElement("div");
    const open = [];
    for (const { element, level, name, start } of items) {
      open.length = Math.min(open.length, level);
      if (open.length === level && open.at(-1).localName !== name) open.pop();
      if (open.length < level) {
        const list = Object.assign(page.createElement(name), { start });
        (open.at(-1)?.lastChild ?? holder).append(list);
        open.push(list);
      }
      open.at(-1).appendChild(page.createElement("li")).append(...element.childNodes);
    }
    flat.replaceWith(holder);
  }
}

function describeItem(element) {
  let depth = 0;
  for (let each = element; each; each = each.parentElement) depth += each.matches("ul, ol");
  const level = wordListLevel(element) || Number(element.getAttribute("aria-level") ?? element.dataset.ariaLevel) || depth;
  if (element.matches("li")) return { element, level, name: element.closest("ul, ol").localName, start: element.closest("ul, ol").start ?? 1 };
  const marker = [...element.querySelectorAll("span")].find(isWordMarker)?.textContent.trim() ?? "";
  return { element, level, name: /\d|\w[.)]/.test(marker) ? "ol" : "ul", start: parseInt(marker) || 1 };
}
