// How pasted HTML looked where it was copied: what was hidden, and what stood apart.
//
// A browser copies each element with the styles that applied to it. A word processor sends style sheets.
export const set = (names) => new Set(names.split(" "));

const ALWAYS_APART = set("h1 h2 h3 h4 h5 h6 blockquote pre table figure hr");
const PARAGRAPHS = set("p ul ol dl");
const LINES = set("div li tr dt dd figcaption caption section article header footer aside main nav address details summary fieldset legend center");
const PIXELS = { px: 1, pt: 4 / 3, pc: 16, in: 96, cm: 37.8, mm: 3.78, "%": 6 };
const EM = 16;
// In pixels, the least room that reads as an empty line, and as a space.
const BLANK_LINE = 5;
const SPACE = 3;

// Writes `defaults` and the document's own sheets into the style attributes, the weakest rule first.
export function inlineSheets(page, defaults) {
  const own = [...page.querySelectorAll("style")].filter(({ media }) => matchMedia(media).matches);
  const rules = own.flatMap((element) => rulesOf(element.textContent));
  rules.sort((a, b) => specificity(a.selector) - specificity(b.selector));
  for (const { selector, declarations } of [...rulesOf(defaults), ...rules].reverse()) {
    for (const element of page.querySelectorAll(selector)) {
      element.setAttribute("style", `${declarations} ${element.getAttribute("style") ?? ""}`);
    }
  }
}

// A sheet that is only parsed fetches nothing.
function rulesOf(css) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css);
  return [...sheet.cssRules]
    .filter((rule) => rule instanceof CSSStyleRule)
    .flatMap(({ selectorText, style }) => selectorText.split(/,(?![^([]*[)\]])/).map((selector) => ({ selector, declarations: style.cssText })))
    .filter(({ selector }) => CSS.supports(`selector(${selector})`));
}

function specificity(selector) {
  const count = (pattern) => selector.match(pattern)?.length ?? 0;
  return count(/#/g) * 1e4 + count(/[.[:]/g) * 1e2 + count(/(^|[\s>+~])[a-z]/gi);
}

// A browser leaves out the element around what was selected, and with it a layout that put its
// children on separate lines. The plain text that was copied with them still shows those.
export function restoreLines(body, plain) {
  for (const node of [...body.childNodes].slice(1)) {
    const [before, after] = [node.previousSibling, node].map(({ textContent }) => textContent.trim());
    const isParted = plain.includes(`${before}\n${after}`) && !plain.includes(before + after);
    if (isParted) node.before(body.ownerDocument.createElement("div"));
  }
}

// Undefined where no length is stated. One that has to be worked out, as with calc(), counts as a line.
function pixels(length) {
  if (!length) return undefined;
  if (/^[a-z-]+$/.test(length)) return 0;
  const [, number = 1, unit] = /^(-?[\d.]+)([a-z%]*)$/.exec(length) ?? [];
  return number * (PIXELS[unit] ?? EM);
}

// Also what is there only for screen readers, or for a mail program's list.
export function isHidden({ hidden, style, children }) {
  if (hidden || style.display === "none" || /hidden|collapse/.test(style.visibility)) return true;
  if (parseFloat(style.fontSize) === 0 && !children.length) return true;
  const isTiny = [style.width, style.height, style.maxWidth, style.maxHeight].some((size) => /^[01]px$/.test(size));
  if (isTiny && /hidden|clip/.test(style.overflow)) return true;
  const isClipped = /^rect\(([01]px,? ?){4}\)/.test(style.clip) || /^inset\((50|100)%/.test(style.clipPath);
  const isOffScreen = [style.left, style.top].some((offset) => pixels(offset) <= -999);
  return /absolute|fixed/.test(style.position) && (isClipped || isOffScreen);
}

// Which of the source's spaces and line breaks show. Undefined where that is inherited.
export function spacesOf({ localName, style }) {
  const stated = style.whiteSpaceCollapse || style.whiteSpace || (localName === "pre" ? "pre" : "");
  if (!stated || /inherit|unset/.test(stated)) return undefined;
  if (/^(pre-line|preserve-breaks)/.test(stated)) return "breaks";
  return /^(pre|break-spaces)/.test(stated) ? "all" : "none";
}

// What parts an element from its neighbours: the line breaks before and after it, or else a space.
export function layoutOf(element) {
  const { localName: name, style } = element;
  const flow = flowOf(element);
  const isBlockTag = ALWAYS_APART.has(name) || PARAGRAPHS.has(name) || LINES.has(name);
  const isInline = /^(inline|contents|table-cell|ruby)/.test(style.display);
  const isBlockStyle = Boolean(style.display) && !isInline && !/^(initial|inherit|unset|revert)/.test(style.display);
  if (flow === "column" || (isBlockTag ? !isInline : isBlockStyle && flow !== "row")) {
    return { before: breaksAt(element, "Top", "BlockStart"), after: breaksAt(element, "Bottom", "BlockEnd") };
  }
  const kinds = style.display.startsWith("inline-") ? ["margin", "padding"] : ["margin"];
  const hasRoom = (...sides) => kinds.some((kind) => sides.some((side) => pixels(style[kind + side]) >= SPACE));
  const floats = /left|right/.test(style.float) && element.textContent.length > 1; // and is no large initial
  const isBox = flow === "row" || floats || name === "li" || style.display === "table-cell";
  return { before: 0, after: 0, spaceBefore: isBox || hasRoom("Left", "InlineStart"), spaceAfter: isBox || hasRoom("Right", "InlineEnd") };
}

// How its parent lines its children up, if that is a flexible box or a grid.
function flowOf({ parentElement: { style } }) {
  if (/flex/.test(style.display)) return style.flexDirection.startsWith("column") ? "column" : "row";
  if (/grid/.test(style.display)) return style.display.startsWith("inline") ? "row" : "column";
  return "";
}

function breaksAt(element, side, logicalSide) {
  const { localName: name, style, parentElement: parent } = element;
  if (ALWAYS_APART.has(name)) return 2;
  if (name === "tr") return 1;
  const stated = (kind) => pixels(style[kind + logicalSide] || style[kind + side]);
  const margin = stated("margin") ?? (PARAGRAPHS.has(name) ? EM : 0);
  const hasNeighbour = side === "Top" ? element.previousElementSibling : element.nextElementSibling;
  const gap = hasNeighbour && flowOf(element) ? pixels(parent.style.rowGap) : 0;
  return margin + (stated("padding") ?? 0) + (gap ?? 0) >= BLANK_LINE ? 2 : 1;
}
