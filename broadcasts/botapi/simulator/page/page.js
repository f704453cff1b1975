const $ = (id) => document.getElementById(id);
const make = (tag, properties = {}, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const botPath = () => `/_sim/bots/${$("bots").value}`;
const post = (path, body) => fetch(botPath() + path, { method: "POST", body: JSON.stringify(body) });
const act = (action) => post(`/chats/${chat.id}`, action).then(refresh);

let chat = null;
let about = {}; // the message that the next one answers or edits
const shown = {};

async function whenChanged(name, path, draw) {
  const text = await (await fetch(path)).text();
  if (shown[name] !== path + text) draw(JSON.parse(text));
  shown[name] = path + text;
}

function formatted({ text, entities = [] }) {
  const edges = [...new Set([0, text.length, ...entities.flatMap((e) => [e.offset, e.offset + e.length])])];
  return edges.sort((a, b) => a - b).map((start, n) => {
    const active = entities.filter((e) => e.offset <= start && start < e.offset + e.length);
    const className = active.map((e) => e.type).join(" ");
    return make("span", { className, title: active.find((e) => e.url)?.url ?? "" }, text.slice(start, edges[n + 1]));
  });
}

function button(message, { text, url, web_app, callback_data, copy_text, style: className = "" }) {
  if (callback_data) {
    return make("button", { className, onclick: () => act({ tap: callback_data, message_id: message.message_id }) }, text);
  }
  if (copy_text) {
    return make("button", { className, title: copy_text.text, onclick: () => navigator.clipboard?.writeText(copy_text.text) }, text);
  }
  const href = url ?? web_app.url;
  const [, username, code] = href.match(/^https:\/\/t\.me\/(\w+)\?start=([\w-]+)$/) ?? [];
  if (`@${username}` === $("bots").selectedOptions[0].text) {
    return make("button", { className, onclick: () => act({ text: `/start ${code}` }) }, text);
  }
  return make("a", /^https?:/.test(href) ? { className, href, target: "_blank" } : { className, title: href }, text);
}

// Choosing an option again takes the vote back.
function pollRows({ poll, votes = {}, message_id }) {
  const mine = votes[chat.id > 0 ? chat.id : 1] ?? [];
  return poll.options.map(({ text, voter_count }, n) => {
    const others = poll.allows_multiple_answers ? mine.filter((each) => each !== n) : [];
    const onclick = () => act({ vote: mine.includes(n) ? others : [...others, n], message_id });
    const mark = mine.length && poll.correct_option_ids?.includes(n) ? "✓" : mine.includes(n) ? "●" : "○";
    const option = make("button", { onclick, ariaPressed: `${mine.includes(n)}` }, `${mark} ${text} · ${voter_count}`);
    return make("div", { className: "row" }, option);
  });
}

function shownFile({ kind, file_id, file_name, cover, has_spoiler }) {
  const [src, className] = [`${botPath()}/files/${file_id}`, has_spoiler ? `${kind} veiled` : kind];
  if (kind === "photo" || (kind === "sticker" && /\.webp$/i.test(file_name))) return make("img", { src, className, alt: file_name });
  if (kind === "voice") return make("audio", { src, controls: true, ariaLabel: file_name });
  if (kind !== "video" && kind !== "video_note") return make("div", {}, `📎 ${file_name}`);
  const poster = cover && { poster: `${botPath()}/files/${cover.file_id}` };
  return make("video", { src, className, controls: true, ariaLabel: file_name, ...poster });
}

function block(shown) {
  const { type, text, blocks = [], items, cells, summary, caption, photo, credit } = shown;
  const inner = blocks.map(block);
  if (items) return make("div", {}, ...items.map(({ label, blocks }) => make("div", { className: "item" }, label, make("div", {}, ...blocks.map(block)))));
  if (cells) return make("table", {}, make("caption", {}, caption), ...cells.map((row) => make("tr", {}, ...row.map((cell) => make(cell.is_header ? "th" : "td", {}, cell.text)))));
  if (type === "details") return make("details", {}, make("summary", {}, summary), ...inner);
  if (photo && photo[0].file_id !== "fetched") inner.push(make("img", { src: `${botPath()}/files/${photo[0].file_id}`, alt: "" }));
  else if (shown[type]) inner.push(`📎 ${type}`);
  const name = { heading: `h${Math.min(shown.size + 1, 6)}`, divider: "hr", paragraph: "p", pre: "pre", blockquote: "blockquote" }[type] ?? "div";
  return make(name, {}, text ?? "", ...inner, caption?.text ?? credit ?? "");
}

function bubble(message, lastTap) {
  if (message.deleted) return make("article", { className: "deleted" }, make("div", { className: "bubble" }, "Deleted"));
  const { file } = message;
  const notes = [message.pinned && "pinned", message.edits && "edited", message.disable_notification && "silent"];
  const time = new Date(message.at * 1000).toLocaleTimeString();
  const body = make("div", { className: "bubble" }, ...(message.article?.blocks.map(block) ?? formatted(message)));
  body.append(make("small", {}, [...notes.filter(Boolean), time].join(" · ")));
  body.lastChild.append(" ", message.incoming
    ? make("button", { onclick: () => writeAbout({ edit: message.message_id }, "Editing", message.text) }, "Edit")
    : make("button", { onclick: () => writeAbout({ reply_to: message.message_id }, "Replying") }, "Reply"));
  if (file?.show_caption_above_media) body.lastChild.before(shownFile(file));
  else if (file) body.prepend(shownFile(file));
  const rows = (message.buttons ?? []).map((row) => make("div", { className: "row" }, ...row.map((b) => button(message, b))));
  if (message.poll) rows.unshift(...pollRows(message));
  if (message.votes && message.poll.explanation) rows.push(make("small", {}, `💡 ${message.poll.explanation}`));
  if (lastTap?.answer) rows.push(make("small", { role: "status" }, lastTap.answer));
  return make("article", { className: message.incoming ? "incoming" : "" }, body, ...rows);
}

function writeAbout(target = {}, label = "", text = "") {
  about = target;
  Object.assign($("about"), { hidden: !label, textContent: `${label} ✕` });
  $("compose").text.value = text;
  if (label) $("compose").text.focus();
}

function write(more = {}) {
  act({ text: $("compose").text.value, ...about, ...more });
  writeAbout();
}

function open(chosen) {
  writeAbout();
  chat = chosen;
  $("title").textContent = `${chat.name} (${chat.id})`;
  $("compose").hidden = $("block").hidden = false;
  document.body.classList.add("in-chat");
  shown.chats = null;
  refresh();
}

async function refresh() {
  await whenChanged("bots", "/_sim/bots", (bots) => {
    const chosen = $("bots").value;
    $("bots").replaceChildren(...bots.map((b) => new Option(`@${b.username}`, b.id, false, chosen === `${b.id}`)));
  });
  if (!$("bots").value) return;
  await whenChanged("chats", `${botPath()}/chats?q=${encodeURIComponent($("search").value)}`, (chats) => {
    $("chats").replaceChildren(...chats.map((c) => make(
      "button",
      { onclick: () => open(c), ariaCurrent: `${c.id === chat?.id}` },
      make("span", {}, c.name),
      make("small", {}, c.state === "open" ? `${c.received}` : c.state),
    )));
  });
  if (!chat) return;
  await whenChanged("messages", `${botPath()}/chats/${chat.id}`, ({ state, messages, keyboard }) => {
    $("keyboard").replaceChildren(...keyboard.flat().map(({ text, request_contact }) =>
      make("button", { onclick: () => act(request_contact ? { contact: "12025550100" } : { text }) }, text)));
    chat.state = state;
    $("block").textContent = state === "open" ? "Block the bot" : "Unblock the bot";
    $("messages").replaceChildren(...messages.filter((m) => !m.hidden).map((m) => bubble(m, messages.findLast((tap) => tap.on === m.message_id))));
    $("messages").scrollTop = $("messages").scrollHeight;
  });
}

$("new-person").onclick = async () => {
  const id = 7e9 + Math.floor(Math.random() * 1e6);
  const name = `Sample visitor ${id % 1000}`;
  await post("", { chats: { [id]: { name } } });
  open({ id, name });
};
$("to-chats").onclick = () => document.body.classList.remove("in-chat");
$("block").onclick = () => act({ membership: chat.state === "open" ? "kicked" : "member" });
$("compose").onsubmit = (event) => {
  event.preventDefault();
  write();
};
$("about").onclick = () => writeAbout();
$("attach").onclick = () => $("file").click();
$("file").onchange = () => {
  const [file] = $("file").files;
  const kind = { "image/jpeg": "photo", "image/png": "photo", "audio/ogg": "voice" }[file.type] ?? "document";
  const reader = new FileReader();
  reader.onload = () => write({ file: { kind, name: file.name, content: reader.result.split(",")[1] } });
  reader.readAsDataURL(file);
  $("file").value = "";
};
for (const shortcut of document.querySelectorAll("[data-say]")) {
  shortcut.onclick = () => act({ text: shortcut.dataset.say });
}
$("search").oninput = $("bots").onchange = refresh;
setInterval(refresh, 700);
refresh();
