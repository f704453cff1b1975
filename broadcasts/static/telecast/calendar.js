// The calendar: an entry opens in a dialog, and moves to the day or hour on which it is dropped.
const calendar = document.querySelector("#calendar");
const dialog = document.querySelector("#calendar-entry");
const form = document.querySelector("#calendar-move");

calendar.addEventListener("click", async (event) => {
  const link = event.target.closest("[data-entry]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // An entry that is gone is not followed here, or its message would be lost.
  const response = await fetch(link.href, { redirect: "manual" }).catch(() => null);
  const page = new DOMParser().parseFromString(response?.ok ? await response.text() : "", "text/html");
  const entry = page.querySelector("#entry");
  if (!entry) return location.reload();
  const title = page.querySelector(".tc-heading h2");
  Object.assign(title, { id: "entry-title", tabIndex: -1, autofocus: true });
  const content = Object.assign(document.createElement("div"), { className: "tc-stack" });
  content.append(title, entry);
  dialog.replaceChildren(content);
  if (!dialog.open) dialog.showModal();
});

dialog.addEventListener("click", (event) => {
  // The second half of a double click lands beside the dialog that the first has opened.
  if (!(event.target === dialog && event.detail === 1) && !event.target.closest("[data-close]")) return;
  event.preventDefault();
  dialog.close();
});

let dragged = null;
const unmark = () => calendar.querySelector(".is-target")?.classList.remove("is-target");

function placeUnder(event) {
  const place = dragged && event.target.closest(".tc-hour, .tc-date");
  return place && !place.matches(".is-past") && !place.contains(dragged) ? place : null;
}

calendar.addEventListener("dragstart", ({ target }) => (dragged = target.closest?.(".tc-entry[draggable=true]")));
calendar.addEventListener("dragend", () => {
  dragged = null;
  unmark();
});
calendar.addEventListener("dragover", (event) => {
  unmark();
  const place = placeUnder(event);
  if (!place) return;
  event.preventDefault();
  place.classList.add("is-target");
});
calendar.addEventListener("drop", (event) => {
  const place = placeUnder(event);
  if (!place) return;
  event.preventDefault();
  form.action = `${calendar.dataset.move}&${dragged.dataset.entry}`;
  // A post keeps its minutes unless it is given another hour.
  const { hour } = place.dataset;
  const time = hour && hour !== dragged.closest(".tc-hour").dataset.hour ? hour : dragged.dataset.time;
  form.elements.to.value = `${place.closest(".tc-date").dataset.date}T${time}`;
  form.requestSubmit();
});
