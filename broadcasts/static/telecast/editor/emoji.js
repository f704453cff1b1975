// The panel in which an emoji is found and picked. The list is fetched when it is first opened.
import { closePanels } from "./panels.js";

let known;

function option([sign, name]) {
  return Object.assign(document.createElement("button"), { type: "button", textContent: sign, title: name, ariaLabel: name, tabIndex: -1 });
}

export async function pickEmoji(box, insert, giveUp) {
  const panel = box.querySelector("[data-panel=emoji]");
  const [search, grid] = [panel.querySelector("input"), panel.querySelector(".tc-emoji")];
  closePanels(box);
  [panel.hidden, search.value] = [false, ""];
  search.focus();

  async function draw() {
    known ??= await fetch(panel.dataset.address, { redirect: "error" }).then((answer) => answer.json()).catch(() => null);
    panel.querySelector("[data-problem]").hidden = Boolean(known);
    const typed = search.value.trim().toLocaleLowerCase();
    grid.replaceChildren(...(known?.emoji ?? []).filter((names) => names.join(" ").toLocaleLowerCase().includes(typed)).map(option));
    if (grid.firstChild) grid.firstChild.tabIndex = 0;
  }
  function finish(chosen) {
    panel.hidden = true;
    if (chosen) insert(chosen.textContent);
    else giveUp();
  }

  panel.oninput = (event) => {
    event.stopPropagation(); // the message has not changed yet
    draw();
  };
  grid.onclick = ({ target }) => target.matches("button") && !panel.hidden && finish(target);
  panel.onkeydown = (event) => {
    const { key, target } = event;
    const options = [...grid.children];
    const columns = options.filter(({ offsetTop }) => offsetTop === options[0].offsetTop).length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
    if (key === "Escape") finish();
    else if (target === search && key === "Enter" && !event.isComposing) finish(options[0]);
    else if (target === search && key === "ArrowDown") options[0]?.focus();
    else if (target !== search && step) options[options.indexOf(target) + step]?.focus();
    else return;
    event.preventDefault();
  };
  await draw();
}
