// Turns HTML from a web page, Word or Google Docs into Telegram's, and notes what is lost.
import { isLink } from "./links.js";
import { split } from "./liquid.js";
import { escape, escapeAddress } from "./writing.js";

const set = (names) => new Set(names.split(" "));
const UNSEEN = set("head style script template noscript title select button");
const EMBEDDED = set("video audio iframe object embed canvas svg math");
const HEADINGS = set("h1 h2 h3 h4 h5 h6");
const PARAGRAPHS = set("p h1 h2 h3 h4 h5 h6 blockquote pre table figure hr ul ol dl");
const LINES = set("div li tr dt dd figcaption caption section article header footer aside main nav address summary");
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
const EMOJI = /^(?:\p{RGI_Emoji}|\p{Extended_Pictographic}\ufe0f?)+$/v;
const INDENT = "   "; // as the server indents a list

// Gives `html`, and in `lost` the names of the notes in editor.html that apply.
export function convert(foreign) {
  const converter = new Converter();
  // A document that is only parsed runs no script and fetches no picture.
  const { body } = new DOMParser().parseFromString(foreign, "text/html");
  converter.children(body, { styles: {}, lists: [] });
  if (converter.colours.size > 1) converter.lost.add("colours");
  return { html: converter.html, lost: converter.lost };
}

class Converter {
  html = "";
  lost = new Set();
  colours = new Set();
  // These wait for the next text, so that nothing ends in a gap and no quote is empty.
  breaks = 0;
  openings = "";
  marker = "";
  space = "";

  separate(count) {
    if (!this.marker) this.breaks = Math.max(this.breaks, count);
  }

  write(text, { styles, address, colour }) {
    if (!text) return;
    const gap = this.breaks ? "\n".repeat(this.html ? this.breaks : 0) : this.space;
    const names = Object.keys(styles).filter((name) => styles[name]);
    const opening = (address ? `<a href="${escapeAddress(address)}">` : "") + names.map((name) => `<${name}>`).join("");
    const closing = names.reverse().map((name) => `</${name}>`).join("") + (address ? "</a>" : "");
    const words = split(text).map((part, n) => (n % 2 ? part : escape(part))).join("");
    this.html += gap + this.openings + this.marker + opening + words + closing;
    this.breaks = 0;
    this.openings = this.marker = this.space = "";
    if (!address && !styles.code && text.trim()) this.colours.add(BLACK.has(colour) ? undefined : colour);
  }

  text(data, context) {
    if (context.keepsSpaces) {
      for (const [n, line] of data.split(/\r?\n/).entries()) {
        if (n > 0) this.breaks++;
        this.write(line, context);
      }
      return;
    }
    const [, before, words, after] = /^( ?)(.*?)( ?)$/s.exec(data.replace(/[ \t\r\n]+/g, " "));
    this.space ||= before;
    this.write(context.shrink ? shrunk(words, context.shrink) : words, context);
    this.space ||= after;
  }

  children(parent, context) {
    for (const node of parent.childNodes) {
      if (node.nodeType === Node.TEXT_NODE) this.text(node.data, context);
      else if (node.nodeType === Node.ELEMENT_NODE) this.element(node, context);
    }
  }

  element(element, outer) {
    const name = element.localName;
    if (UNSEEN.has(name) || element.hidden || element.style?.display === "none" || isWordMarker(element)) return;
    if (EMBEDDED.has(name)) return this.lost.add("embedded");
    if (name === "br") return this.breaks++;
    if (name === "img") return this.picture(element, outer);
    // Browsers copy an ordinary space like this, and Word an empty paragraph.
    if (element.textContent === "\xa0" && !element.querySelector("img")) {
      if (name === "p" || name === "div") this.separate(2);
      return this.text(" ", outer);
    }
    const context = contextIn(element, outer);
    const gap = gapAround(element, outer);
    this.separate(gap);
    this.begin(element, context);
    if (name === "blockquote" && !outer.isQuote && !outer.isPre) this.block("blockquote", element, { ...context, isQuote: true });
    else if (name === "pre" && !outer.isPre) this.block("pre", element, { ...context, isPre: true });
    else this.children(element, context);
    if (name === "a") this.endLink(element, context);
    if (name === "li") this.marker = "";
    this.separate(gap);
  }

  begin(element, context) {
    const name = element.localName;
    const wordLevel = wordListLevel(element);
    if (name === "li") {
      const level = Number(element.getAttribute("aria-level")) || context.lists.length || 1;
      this.marker = `${INDENT.repeat(Math.min(level, 10) - 1)}${itemMarker(element, context.lists.at(-1))} `;
    } else if (wordLevel) {
      const written = [...element.querySelectorAll("span")].find(isWordMarker)?.textContent.trim() ?? "";
      this.marker = `${INDENT.repeat(wordLevel - 1)}${/\d|\w[.)]/.test(written) ? escape(written) : "•"} `;
    } else if (name === "hr") {
      this.write("———", context);
    } else if ((name === "td" || name === "th") && element.previousElementSibling) {
      this.lost.add("tables");
      [this.breaks, this.space] = [element.parentElement.firstElementChild.textContent.trim() ? 0 : this.breaks, " "];
      this.write("|", { ...context, styles: {} });
      this.space = " ";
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
    const contact = /^(?:mailto|tel):([^?]+)/i.exec(address)?.[1];
    this.lost.add(contact ? "contacts" : "links");
    const bare = (text) => text.toLowerCase().replace(/[\s().-]/g, "");
    if (contact && !bare(element.textContent).includes(bare(contact))) this.text(` (${contact})`, context);
  }
}

// What an element hands down to the text inside it.
function contextIn(element, outer) {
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
    const address = element.getAttribute("href")?.trim() ?? "";
    context.address = isLink(address) ? address : "";
    context.isLink = true;
  }
  styles.u ||= lines.includes("underline") && !context.isLink;
  if (outer.isPre) context.styles = {};
  if (name === "pre" || /^(pre|break-spaces)/.test(style.whiteSpace)) context.keepsSpaces = true;
  context.shrink = SMALL[{ sup: "super", sub: "sub" }[name] ?? style.verticalAlign] ?? outer.shrink;
  if (context.shrink) context.keepsSpaces = false;
  context.colour = style.color || outer.colour;
  if (name === "ul" || name === "ol") context.lists = [...outer.lists, listOf(element)];
  return context;
}

// How many line breaks stand between an element and its neighbours.
function gapAround(element, outer) {
  const { localName: name, style } = element;
  if (!PARAGRAPHS.has(name) && !LINES.has(name)) return 0;
  if (element.parentElement.matches("td, th") && element.parentElement.children.length === 1) return 0;
  const hasNoMargin = name === "p" && parseFloat(style.marginTop) === 0 && parseFloat(style.marginBottom) === 0;
  return LINES.has(name) || outer.lists.length || wordListLevel(element) || hasNoMargin ? 1 : 2;
}

// Word writes a list as paragraphs, each with its level and its marker.
const wordListLevel = (element) => Number(/mso-list:\s*l\d+ level(\d)/.exec(element.getAttribute("style"))?.[1] ?? 0);
const isWordMarker = (element) => /mso-list:\s*Ignore/.test(element.getAttribute("style"));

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
