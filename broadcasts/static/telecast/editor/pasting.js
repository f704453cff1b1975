// Turns HTML from a web page or a word processor into Telegram's, and notes what is lost.
import { isLink } from "./links.js";
import { split } from "./liquid.js";
import { OFFICE_STYLES, isWordMarker, sealComments, tidyOffice, wordListLevel } from "./office.js";
import { closingTags } from "./reading.js";
import { inlineSheets, isHidden, layoutOf, restoreLines, set, spacesOf } from "./styles.js";
import { escape, escapeAddress } from "./writing.js";

const UNSEEN = set("head style script template noscript title select button");
const EMBEDDED = set("video audio iframe object embed canvas svg math");
const HEADINGS = set("h1 h2 h3 h4 h5 h6");
const STYLES = {
  b: set("b strong th dt"),
  i: set("i em cite dfn var"),
  u: set("u ins"),
  s: set("s strike del"),
  code: set("code kbd samp tt"),
  "tg-spoiler": set("tg-spoiler"),
};
const BLACK = new Set(["black", "windowtext", "rgb(0, 0, 0)"]); // programs spell out the default for some text only
const PLAIN = "0123456789+-−=()n";
const SMALL = { super: { mark: "^", letters: "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿ" }, sub: { mark: "_", letters: "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₙ" } };
const ROMAN = { m: 1000, cm: 900, d: 500, cd: 400, c: 100, xc: 90, l: 50, xl: 40, x: 10, ix: 9, v: 5, iv: 4, i: 1 };
const NUMBERINGS = { a: "lower-alpha", A: "upper-alpha", i: "lower-roman", I: "upper-roman" };
export const EMOJI = /^(?:\p{RGI_Emoji}|\p{Extended_Pictographic}\ufe0f?)+$/v;
const MAY_PRECEDE_SPACE = /[^\s\p{Ps}\p{Pi}]$/u;
const MAY_FOLLOW_SPACE = /^[^\s\p{Pe}\p{Pf}.,;:!?]/u;
const INDENT = "   "; // as the server indents a list

// Gives `html`, and in `lost` the names of the notes in editor.html that apply.
export function convert(foreign, plain = "", converter = new Converter()) {
  // A form's field named "style" would hide the form's own.
  const source = sealComments(foreign).replace(/<(\/?)form(?=[\s>])/gi, "<$1div");
  // A document that is only parsed runs no script and fetches no picture.
  const page = new DOMParser().parseFromString(source, "text/html");
  inlineSheets(page, OFFICE_STYLES);
  tidyOffice(page.body, converter.lost);
  restoreLines(page.body, plain.replaceAll("\r", ""));
  converter.children(page.body, { styles: {}, lists: [] });
  if (converter.colours.size > 1) converter.lost.add("colours");
  const { html, lost, files, suitsArticle } = converter;
  return { html, lost, files, suitsArticle: suitsArticle || lost.has("tables") || lost.has("pictures") };
}

export class Converter {
  files = []; // pictures that came within the HTML
  suitsArticle = false;
  html = "";
  lost = new Set();
  colours = new Set();
  // These wait for the next text, so that nothing ends in a gap and no quote is empty.
  breaks = 0;
  openings = "";
  marker = "";
  space = null; // the tags that are open around it
  isApart = false; // by the layout alone, which makes no space beside punctuation
  last = { text: "", tags: [] };

  separate(count) {
    if (!this.marker) this.breaks = Math.max(this.breaks, count);
  }

  write(text, context) {
    if (!text) return;
    const tags = tagsOf(context);
    if (this.isApart && MAY_PRECEDE_SPACE.test(this.last.text) && MAY_FOLLOW_SPACE.test(text)) this.space ??= [];
    const space = this.space ? enclosed(" ", this.space.filter((tag) => tags.includes(tag) && this.last.tags.includes(tag))) : "";
    const gap = this.breaks ? "\n".repeat(this.breaks) : space;
    const words = split(text).map((part, n) => (n % 2 ? part : escape(part))).join("");
    this.html += (this.html && gap) + this.openings + this.marker + enclosed(words, tags);
    Object.assign(this, { breaks: 0, openings: "", marker: "", space: null, isApart: false, last: { text, tags } });
    if (!context.isLink && !context.styles.code && text.trim()) this.colours.add(BLACK.has(context.colour) ? undefined : context.colour);
  }

  text(data, context) {
    const keepsBreaks = context.spaces === "all" || context.spaces === "breaks";
    for (const [n, line] of (keepsBreaks ? data.split(/\r?\n/) : [data]).entries()) {
      if (n > 0) this.breaks++;
      if (context.spaces === "all") this.write(line, context);
      else this.words(line, context);
    }
  }

  words(data, context) {
    const [, before, words, after] = /^( ?)(.*?)( ?)$/s.exec(data.replace(/[ \t\r\n]+/g, " "));
    if (before) this.space ??= tagsOf(context);
    this.write(context.shrink ? shrunk(words, context.shrink) : words, context);
    if (after) this.space ??= tagsOf(context);
  }

  children(parent, context) {
    // Browsers copy an ordinary space like this, and Word an empty cell.
    if (parent.textContent === "\xa0" && !parent.querySelector("img")) return this.text(" ", context);
    for (const node of parent.childNodes) {
      if (node.nodeType === Node.TEXT_NODE) this.text(node.data, context);
      else if (node.nodeType === Node.ELEMENT_NODE) this.element(node, context);
    }
  }

  element(element, outer) {
    const name = element.localName;
    if (UNSEEN.has(name) || isHidden(element) || isWordMarker(element)) return;
    if (EMBEDDED.has(name)) return this.lost.add("embedded");
    if (name === "br") return this.breaks++;
    if (name === "img") return this.picture(element, outer);
    if (element.classList.contains("EOP")) return; // the paragraph mark of Word on the web
    if (isEmptyParagraph(element)) return this.separate(element.closest("td, th") ? 0 : 2);
    this.suitsArticle ||= HEADINGS.has(name) || name === "details";
    const context = contextIn(element, outer);
    const { before, after, spaceBefore, spaceAfter } = gapsAround(element, outer);
    this.separate(before);
    this.isApart ||= spaceBefore;
    if (before || name !== "li") this.begin(element, context);
    if (name === "blockquote" && !outer.isQuote && !outer.isPre) this.block("blockquote", element, { ...context, isQuote: true });
    else if (name === "pre" && !outer.isPre) this.block("pre", element, { ...context, isPre: true });
    else this.children(element, context);
    if (name === "a") this.endLink(element, context);
    if (name === "li" || wordListLevel(element)) this.marker = "";
    this.separate(after);
    this.isApart ||= spaceAfter;
  }

  begin(element, context) {
    const name = element.localName;
    const wordLevel = wordListLevel(element);
    if (name === "li") {
      const level = Number(element.getAttribute("aria-level") ?? element.dataset.ariaLevel) || context.lists.length || 1;
      this.marker = `${INDENT.repeat(Math.min(level, 10) - 1)}${itemMarker(element, context.lists.at(-1))} `;
    } else if (wordLevel) {
      const written = [...element.querySelectorAll("span")].find(isWordMarker)?.textContent.trim() ?? "";
      this.marker = `${INDENT.repeat(wordLevel - 1)}${/\d|\w[.)]/.test(written) ? escape(written) : "•"} `;
    } else if (name === "hr") {
      this.write("———", context);
    } else if ((name === "td" || name === "th") && element.previousElementSibling) {
      this.lost.add("tables");
      [this.breaks, this.space] = [element.parentElement.firstElementChild.textContent.trim() ? 0 : this.breaks, []];
      this.write("|", { ...context, styles: {} });
      this.space = [];
    }
  }

  block(name, element, context) {
    const waiting = this.openings;
    this.openings += `<${name}>`;
    this.children(element, context);
    if (this.openings) this.openings = waiting;
    else this.html += `</${name}>`;
  }

  picture(element, context) {
    const alt = element.alt.trim();
    if (EMOJI.test(alt)) this.write(alt, context);
    else this.lost.add("pictures");
  }

  // Telegram finds e-mail addresses and phone numbers in plain text by itself.
  endLink(element, context) {
    const address = element.getAttribute("href");
    if (!address || context.address) return;
    const contact = /^(?:mailto|tel):([^?]+)/i.exec(address)?.[1].replace(/%[2-7][\da-f]/gi, decodeURIComponent);
    this.lost.add(contact ? "contacts" : "links");
    const bare = (text) => text.toLowerCase().replace(/[\s().-]/g, "");
    if (contact && !bare(element.textContent).includes(bare(contact))) this.text(` (${contact})`, context);
  }
}

// What an element hands down to the text inside it.
export function contextIn(element, outer) {
  const { localName: name, style } = element;
  const context = { ...outer, styles: { ...outer.styles } };
  const { styles } = context;
  for (const [tag, names] of Object.entries(STYLES)) styles[tag] ||= names.has(name);
  // Google Docs wraps everything in a <b> whose style says that it is not bold.
  if (style.fontWeight) styles.b = /^bold/.test(style.fontWeight) || Number(style.fontWeight) >= 600;
  if (style.fontStyle) styles.i = style.fontStyle !== "normal";
  context.isHeading ||= HEADINGS.has(name);
  styles.b ||= context.isHeading;
  const lines = `${style.textDecoration} ${style.textDecorationLine}`;
  styles.s ||= lines.includes("line-through");
  styles["tg-spoiler"] ||= element.classList.contains("tg-spoiler");
  if (name === "a") {
    const written = element.getAttribute("href")?.trim() ?? "";
    const address = /^[^{]* [^{]*$/.test(written) && URL.canParse(written) ? new URL(written).href : written;
    context.address = isLink(address) ? address : "";
    context.isLink = true;
  }
  styles.u ||= lines.includes("underline") && !context.isLink && !element.querySelector(":scope > a:only-child");
  if (outer.isPre) context.styles = {};
  context.spaces = outer.isPre ? "all" : (spacesOf(element) ?? outer.spaces);
  context.shrink = SMALL[{ sup: "super", sub: "sub" }[name] ?? style.verticalAlign] ?? outer.shrink;
  if (context.shrink) context.spaces = "none";
  context.colour = style.color || outer.colour;
  if (name === "ul" || name === "ol") context.lists = [...outer.lists, listOf(element)];
  return context;
}

function tagsOf({ styles, address }) {
  const tags = Object.keys(styles).filter((name) => styles[name]).map((name) => `<${name}>`);
  return address ? [`<a href="${escapeAddress(address)}">`, ...tags] : tags;
}

const enclosed = (html, tags) => tags.join("") + html + tags.flatMap(closingTags).reverse().join("");

// As a word processor writes one. A <div> with only a <br> is a line of its own, and there may be several.
function isEmptyParagraph(element) {
  if (element.textContent.trim() || element.querySelector("img")) return false;
  if (element.matches("p, div") && element.textContent.includes("\xa0")) return true;
  return element.localName === "p" && element.querySelectorAll("br").length === 1;
}

// A list has no empty lines in it, and a table's cell neither begins nor ends with a line break.
function gapsAround(element, outer) {
  const layout = layoutOf(element);
  const most = outer.lists.length ? 1 : 2;
  const { parentElement: parent } = element;
  const shown = parent.matches("td, th") ? [...parent.childNodes].filter((node) => node.children || node.textContent.trim()) : [];
  const limited = (breaks, edge) => (element === edge ? 0 : Math.min(breaks, most));
  return { ...layout, before: limited(layout.before, shown[0]), after: limited(layout.after, shown.at(-1)) };
}

function listOf(element) {
  if (element.localName === "ul") return {};
  const start = element.reversed && !element.hasAttribute("start") ? element.children.length : element.start;
  return { next: start, step: element.reversed ? -1 : 1, numbering: element.style.listStyleType || NUMBERINGS[element.type] };
}

function itemMarker(item, list) {
  if (!list?.step) return "•";
  const number = item.hasAttribute("value") ? item.value : list.next;
  list.next = number + list.step;
  const numbering = item.style.listStyleType || list.numbering || "";
  let written = String(number);
  if (/alpha|latin/.test(numbering) && number >= 1 && number <= 26) written = (number + 9).toString(36);
  if (/roman/.test(numbering) && number >= 1 && number < 4000) written = roman(number);
  return `${numbering.startsWith("upper") ? written.toUpperCase() : written}.`;
}

function roman(number) {
  const [letters, value] = Object.entries(ROMAN).find(([, value]) => value <= number) ?? [];
  return letters ? letters + roman(number - value) : "";
}

// Telegram has no raised or lowered text, but Unicode has such digits.
function shrunk(text, { mark, letters }) {
  if ([...text].every((character) => PLAIN.includes(character))) {
    return [...text].map((character) => letters[PLAIN.indexOf(character)]).join("");
  }
  const readsWellPlain = /^(st|nd|rd|th|[^\p{L}\p{N}]+|\[.*)$/u.test(text);
  return readsWellPlain ? text : `${mark}${text.length > 1 ? `(${text})` : text}`;
}
