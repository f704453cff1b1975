// The little that the editor must know of Liquid. The server checks it and fills it in.
export const PIECE = String.raw`\{\{[^{}]*\}\}|\{%[^{}]*%\}`;
const FIELD = /^\{\{\s*([\p{L}_][\p{L}\p{N}_.]*)\s*(?:\|\s*default:\s*(?:"([^"\n]*)"|'([^'\n]*)')\s*)?\}\}$/u;
const BLOCKS = ["if", "unless", "case", "for", "tablerow", "capture", "comment", "raw"];
const BRANCHES = ["else", "elsif", "when"];

// Plain text and pieces of Liquid take turns, so every second part is a piece.
export const split = (text) => text.split(new RegExp(`(${PIECE})`));

// The name and fallback of a field that a chip can show. Any other piece stays as it was typed.
export function fieldOf(piece) {
  const match = FIELD.exec(piece);
  return match && { name: match[1], fallback: match[2] ?? match[3] ?? "" };
}

export function writeField(name, fallback) {
  if (!fallback) return `{{ ${name} }}`;
  // Liquid cannot escape a quote, and the server reads curly ones as straight.
  const quoted = /["“”„]/.test(fallback) ? `'${fallback.replaceAll("'", "’")}'` : `"${fallback}"`;
  return `{{ ${name} | default: ${quoted} }}`;
}

export function roleOf(piece) {
  const name = /^\{%-?\s*(\w+)/.exec(piece)?.[1];
  if (BLOCKS.includes(name)) return "opens";
  if (BRANCHES.includes(name)) return "branches";
  return name?.startsWith("end") ? "closes" : "";
}
