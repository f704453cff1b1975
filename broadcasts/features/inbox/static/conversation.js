// "Send and close" covers the messages that are on screen, also those that came after the page.
// They are noted only at a first click, so that a double click posts the same form twice.
document.querySelector("#edit [name=close]")?.addEventListener("click", ({ currentTarget, detail }) => {
  if (detail < 2) currentTarget.form.elements.seen_message.value = document.querySelector("#transcript").dataset.seen;
});
