// Small behaviours that several pages share.

// Unless it finds this mark, the theme writes a chosen file's name into the nearest text field.
HTMLInputElement.prototype.hasChangeListener = true;

document.addEventListener("DOMContentLoaded", () => {
  // A file past the limit is refused before it is uploaded.
  for (const input of document.querySelectorAll("[data-most-bytes]")) {
    input.addEventListener("change", () => {
      const tooLarge = input.files[0]?.size > Number(input.dataset.mostBytes);
      input.setCustomValidity(tooLarge ? input.dataset.tooLarge : "");
      input.reportValidity();
    });
  }

  for (const radio of document.querySelectorAll("input[data-ruled-out]")) {
    radio.disabled = radio.value === radio.dataset.ruledOut && !radio.checked;
  }

  // A schedule's form shows only the fields of the chosen kind of rule.
  const kind = document.querySelector("select[name=kind]");
  const showFields = () => {
    for (const input of document.querySelectorAll("[data-kinds]")) {
      input.closest(".tc-field").hidden = !input.dataset.kinds.split(" ").includes(kind.value);
    }
  };
  kind?.addEventListener("change", showFields);
  if (kind) showFields();
  // After Back, the browser puts the chosen kind back only now, and tells nobody.
  addEventListener("pageshow", () =>
    setTimeout(() => {
      if (!kind || kind.selectedOptions[0]?.defaultSelected) return;
      showFields();
      kind.dispatchEvent(new Event("input", { bubbles: true }));
    }),
  );
});

// Back fetches a form afresh, with a new key, while the browser puts back what was typed. So the
// keys are kept with the page's place in the history, and the form stays the one that it was.
document.addEventListener("DOMContentLoaded", () => {
  const inputs = [...document.querySelectorAll("[data-key], [type=hidden][name=token]")];
  if (!inputs.length) return;
  const hasReturned = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  const kept = (hasReturned && history.state?.formKeys) || {};
  for (const input of inputs) input.value = kept[input.name] ??= input.value;
  history.replaceState({ ...history.state, formKeys: kept }, "");
});

// A browser shows only the answer to the last click, and the first may hold a new key's secret.
const submittedAt = new WeakMap();
document.addEventListener("submit", (event) => {
  if (event.defaultPrevented || !event.target.elements.form_key) return;
  if (event.timeStamp - submittedAt.get(event.target) < 1500) event.preventDefault();
  else submittedAt.set(event.target, event.timeStamp);
});

// A live report asks for its successor when it arrives, so a failed request must ask again.
for (const failure of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(failure, ({ target }) => {
    if (!target.matches("[data-live]")) return;
    const refresh = { source: target, target, swap: "outerHTML" };
    setTimeout(() => htmx.ajax("GET", target.getAttribute("hx-get"), refresh).catch(() => {}), 3000);
  });
}

// Replacing a button between press and release would swallow the click.
let pressed = false;
document.addEventListener("pointerdown", () => (pressed = true));
document.addEventListener("pointerup", () => setTimeout(() => (pressed = false)));
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  // After the session ends, a refresh is answered with the login page.
  if (detail.xhr.responseURL.includes("/login/")) {
    detail.shouldSwap = false;
    location.reload();
  } else if (pressed && detail.target.matches("[data-live]")) {
    detail.swapOverride = "outerHTML swap:500ms";
  }
});
