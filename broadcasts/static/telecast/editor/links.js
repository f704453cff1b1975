// Which addresses Telegram links to.
export function isLink(address) {
  const plain = address.replace(/\{\{[^{}]*\}\}/g, "x.x");
  if (address.startsWith("{{")) return true; // the field brings the whole address
  if (/\s/.test(plain) || !URL.canParse(plain)) return false;
  const { protocol, hostname } = new URL(plain);
  return protocol === "tg:" || (["http:", "https:"].includes(protocol) && /[.:]/.test(hostname));
}

export const isArticleLink = (address) => /^(mailto:|tel:)[^\s{}]+$/i.test(address);

// People leave out the "https://". An e-mail address would then pass for a user at a host.
export const completed = (typed) => (/^(\{\{|[a-z][a-z0-9+-]*:(?!\d)|[^/]*@)/i.test(typed) ? typed : `https://${typed}`);
