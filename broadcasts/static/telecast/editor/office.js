// What Word and LibreOffice mean by their HTML: the marks of a review, lists and symbols.

const LIBREOFFICE = ":root:has(meta[name=generator][content*=Office i])";
// What they take for granted, and leave out of their style sheets.
export const OFFICE_STYLES = `
  p.MsoNoSpacing { margin: 0 }
  ${LIBREOFFICE} p { margin-top: 0 }
  .sdfootnotesym, .sdendnotesym { margin-right: 1em }
`;
// A <del> without an author is a web page's, which shows it struck through.
const DELETED = ".msoDel, del[cite^='mailto:'], .TrackChangeTextDeletion";
const INSERTED = ".msoIns, ins[cite^='mailto:'], .TrackChangeTextInsertion";
const COMMENTS = ".msocomanchor, .msocomoff, .msocomtxt, .MsoCommentText";
const WINGDINGS = { J: "🙂", K: "😐", L: "🙁", ß: "←", à: "→", á: "↑", â: "↓", ç: "←", è: "→", ó: "↔", û: "✗", ü: "✓", ý: "☒", þ: "☑", "§": "▪", " ": " " };

// Browsers drop these properties, so they are read from the attribute.
const says = (element, pattern) => pattern.test(element.getAttribute("style"));

// LibreOffice writes a comment as an HTML comment, which an arrow in its text would end early.
export const sealComments = (html) => html.replace(/-->[^<]*-->/g, "-->");

// Leaves the text as it is with all changes accepted, and notes in `lost` what went.
export function tidyOffice(body, lost) {
  for (const element of body.querySelectorAll("*")) {
    if (element.matches(`${DELETED}, ${COMMENTS}`) || says(element, /mso-(element|special-character):\s*comment/)) {
      lost.add("review");
      element.remove();
    } else if (element.matches(INSERTED)) {
      element.replaceWith(...element.childNodes);
    } else if (says(element, /mso-hide:\s*all/) && element.matches("span, p")) {
      element.remove();
    } else if (/^"?wingdings"?(,|$)/i.test(element.style.fontFamily || element.getAttribute("face")) && !isInMarker(element)) {
      element.textContent = [...element.textContent].map((letter) => symbolFor(letter, lost)).join("");
    }
  }
  joinLists(body);
}

function symbolFor(letter, lost) {
  const code = letter.codePointAt(0);
  if (code > 0xff && code >> 8 !== 0xf0) return letter;
  const symbol = WINGDINGS[String.fromCharCode(code & 0xff)];
  if (!symbol) lost.add("embedded");
  return symbol ?? "";
}

// Word writes a list as paragraphs, each with its level and its marker.
export const wordListLevel = (element) => Number(/mso-list:\s*l\d+\s+level(\d)/.exec(element.getAttribute("style"))?.[1] ?? 0);
export const isWordMarker = (element) => says(element, /mso-list:\s*Ignore/);
const isInMarker = (element) => [element, ...element.querySelectorAll("span")].some(isWordMarker);

// Word's items, which on the web are each a list of their own, become one list. The room around
// a word processor's list is that of its first and last paragraphs.
function joinLists(body) {
  const lists = new Set(body.querySelectorAll(`${LIBREOFFICE} :is(ul, ol)`));
  for (const item of body.querySelectorAll("p, .ListContainerWrapper")) {
    if (item.closest("li") || (item.localName === "p" && !wordListLevel(item))) continue;
    if (!lists.has(item.previousElementSibling)) item.before(body.ownerDocument.createElement("ul"));
    lists.add(item.previousElementSibling);
    item.previousElementSibling.append(item);
  }
  for (const list of lists) {
    const paragraphs = [...list.querySelectorAll("p")];
    list.style.marginTop = paragraphs[0]?.style.marginTop;
    list.style.marginBottom = paragraphs.at(-1)?.style.marginBottom;
  }
}
