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

  // A form shows only the fields of the chosen kind of rule or trigger.
  const kind = document.querySelector("select[name=kind]");
  const showFields = () => {
    for (const input of document.querySelectorAll("[data-kinds]")) {
      input.closest(".tc-field").hidden = !input.dataset.kinds.split(" ").includes(kind.value);
    }
  };
  kind?.addEventListener("change", showFields);
  kind?.addEventListener("change", () => {
    for (const box of document.querySelectorAll("[data-ticked-for]")) {
      box.checked = box.dataset.tickedFor.split(" ").includes(kind.value);
    }
  });
  if (kind) showFields();
});

// A Copy button names the element whose text it copies.
document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  // A page without HTTPS has no clipboard, and can only copy what is selected.
  if (navigator.clipboard) await navigator.clipboard.writeText(source.innerText);
  else if (!document.execCommand("copy")) return;
  button.dataset.label ??= button.textContent;
  button.textContent = button.dataset.done;
  setTimeout(() => (button.textContent = button.dataset.label), 2000);
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) print();
});

// A login in another tab changes the token that forms must carry. The cookie has the current one.
function renewTokens() {
  const token = document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];
  if (!token) return;
  for (const input of document.querySelectorAll("[name=csrfmiddlewaretoken]")) input.value = token;
}
for (const name of ["submit", "input", "focusin"]) document.addEventListener(name, renewTokens, { capture: true });

// A browser shows only the answer to the last click, and the first may hold a new key's secret.
const submittedAt = new WeakMap();
document.addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (event.timeStamp - submittedAt.get(event.target) < 1500) event.preventDefault();
  else submittedAt.set(event.target, event.timeStamp);
});

// Makes a login's page a plain GET in the history. Otherwise a reload would count as one more wrong
// try, and Back would end on the browser's offer to submit it again.
document.addEventListener("DOMContentLoaded", () => {
  if (document.querySelector(".tc-bare, [autocomplete=one-time-code]")) history.replaceState(history.state, "");
});

// After Back, the browser may show the very page that was left. A new press there is no repeat.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  for (const input of document.querySelectorAll("[name=form_key]:not([data-key])")) {
    input.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  }
});

// A live report asks for its successor when it arrives, so a failed request must ask again.
for (const failure of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(failure, ({ target }) => {
    if (!target.matches("[data-live]:not([data-live=repeats])")) return;
    const refresh = { source: target, target, swap: "outerHTML" };
    setTimeout(() => htmx.ajax("GET", target.getAttribute("hx-get"), refresh).catch(() => {}), 3000);
  });
}

// Replacing a button between press and release would swallow the click.
let pressed = false;
document.addEventListener("pointerdown", () => (pressed = true));
document.addEventListener("pointerup", () => setTimeout(() => (pressed = false)));
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (pressed && detail.target.matches("[data-live]")) detail.swapOverride = "outerHTML swap:500ms";
});

// What the theme's frame leaves unsaid to a screen reader, which would also read its icons' names.
document.addEventListener("DOMContentLoaded", () => {
  document.querySelector("#main")?.setAttribute("role", "main");
  for (const icon of document.querySelectorAll("#nav-sidebar .material-symbols-outlined")) icon.ariaHidden = true;
  // The theme draws some of its buttons, such as "Filters", as elements that no key reaches.
  for (const control of document.querySelectorAll("#content .cursor-pointer[x-on\\:click]:not(button, [href], input)")) {
    Object.assign(control, { tabIndex: 0, role: "button" });
    control.addEventListener("keydown", (event) => {
      if (event.target !== control || !["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      control.click();
    });
  }
  // Following the link would add a step to the history, and Back would then seem to do nothing.
  document.querySelector(".tc-skip")?.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector("#start").focus();
  });
});
