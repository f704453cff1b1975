// Gives a long list of checkboxes a search box, and lists the ticked ones first.
const MOST_UNSEARCHED = 12;

function enhance(list) {
  const options = [...list.children];
  const box = (option) => option.querySelector("input");
  const { search: placeholder, noMatch } = list.dataset;
  const search = Object.assign(document.createElement("input"), { type: "search", placeholder });
  const note = Object.assign(document.createElement("p"), { className: "tc-help", textContent: noMatch, hidden: true });
  search.ariaLabel = `${placeholder}: ${list.closest("fieldset")?.querySelector("legend")?.textContent ?? ""}`;
  search.setAttribute("form", ""); // so that Enter does not submit the form
  const nameOf = (option) => option.textContent.trim().toLocaleLowerCase();
  const typed = () => search.value.trim().toLocaleLowerCase();

  function narrow() {
    for (const option of options) option.hidden = !nameOf(option).includes(typed());
    note.hidden = options.some((option) => !option.hidden);
    list.append(...options.toSorted((a, b) => box(b).checked - box(a).checked));
    list.scrollTop = 0;
  }

  // Enter ticks the one that was meant, and makes room for the next search.
  function choose(event) {
    if (event.key !== "Enter" || event.isComposing) return;
    const shown = options.filter((option) => !option.hidden);
    const meant = shown.length === 1 ? shown[0] : shown.find((option) => nameOf(option) === typed());
    if (!meant) return;
    if (!box(meant).checked) box(meant).click();
    search.value = "";
    narrow();
  }

  search.addEventListener("input", (event) => {
    event.stopPropagation(); // the form has not changed
    narrow();
  });
  search.addEventListener("keydown", choose);
  list.before(search, note);
  narrow();
}

for (const list of document.querySelectorAll("[data-checkboxes]")) {
  if (list.children.length > MOST_UNSEARCHED) enhance(list);
}
