// Keeps what was typed into a form, and the files chosen for it, through Back, a login and an error.
//
// Leaving a page notes its form's fields in the tab's storage. On the return they are posted to
// admin/frame/kept_work.py, which only draws the form with them. A server cannot fill in a file input,
// so files wait in the browser's database.
(() => {
  const STORE = "telecast-work";
  const MOST_FORMS = 10;
  const FILES_KEPT_MS = 24 * 3600 * 1000;
  const [arrival] = performance.getEntriesByType("navigation");
  const addressOf = (url) => url.pathname + url.search;
  let hasUnsavedWork = () => false;
  let isKeeping = true;

  // The latest comes first. Each has its form's key, user, address, fields, file names and state.
  // The state is "left", "submitted", "awaits login" or "saved".
  const keptForms = () => JSON.parse(sessionStorage.getItem(STORE) ?? "[]");

  function replaceKept(key, work) {
    const others = keptForms().filter((other) => other.key !== key);
    const forms = (work ? [work, ...others] : others).slice(0, MOST_FORMS);
    while (true) {
      try {
        return sessionStorage.setItem(STORE, JSON.stringify(forms));
      } catch {
        if (!forms.pop()) return; // the storage is full, and the oldest makes room
      }
    }
  }

  function forget(work) {
    replaceKept(work.key, null);
    if (work.files.length) fileStore().then((store) => store.delete(work.key));
  }

  const answerTo = (request) =>
    new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }));

  async function fileStore() {
    const opening = indexedDB.open(STORE);
    opening.onupgradeneeded = () => opening.result.createObjectStore("files").createIndex("at", "at");
    const database = await answerTo(opening);
    database.onversionchange = () => database.close(); // or another tab's logout could not delete it
    const store = database.transaction("files", "readwrite").objectStore("files");
    const expired = await answerTo(store.index("at").getAllKeys(IDBKeyRange.upperBound(Date.now() - FILES_KEPT_MS)));
    for (const key of expired) store.delete(key);
    return store;
  }

  // The last row comes first, since new rows stay last when stored ones come or go meanwhile.
  function fileInputs(form) {
    const inputs = [...form.querySelectorAll("[type=file][name]")];
    return inputs.sort((a, b) => b.name.localeCompare(a.name, "en", { numeric: true }));
  }

  const fileNames = (form) => fileInputs(form).flatMap((input) => [...input.files].map((file) => file.name));

  async function keepFiles(form, key) {
    if (!fileNames(form).length) return;
    const chosen = fileInputs(form).map((input) => [...input.files]);
    (await fileStore()).put({ at: Date.now(), chosen }, key);
  }

  async function putFilesBack(form, work) {
    const kept = await fileStore().then((store) => answerTo(store.get(work.key))).catch(() => null);
    fileInputs(form).forEach((input, place) => {
      const files = kept?.chosen[place]?.filter((file) => work.files.includes(file.name));
      if (!files?.length || input.files.length) return;
      const transfer = new DataTransfer();
      for (const file of files) transfer.items.add(file);
      input.files = transfer.files;
      for (const name of ["input", "change"]) input.dispatchEvent(new Event(name, { bubbles: true }));
    });
    const lost = work.files.filter((name) => !fileNames(form).includes(name));
    const note = form.querySelector("#files-lost");
    note.hidden = !lost.length;
    note.querySelector("span").textContent = lost.join(", ");
  }

  function fieldsOf(form) {
    const isKept = ([name, value]) =>
      typeof value === "string" && name !== "csrfmiddlewaretoken" && form.elements[name]?.type !== "password";
    return [...new FormData(form)].filter(isKept);
  }

  function putBack(work, token) {
    const form = Object.assign(document.createElement("form"), { method: "post", hidden: true });
    for (const [name, value] of [...work.fields, ["csrfmiddlewaretoken", token], ["_put_back", ""]]) {
      form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    }
    document.body.inert = true;
    // Before the page has loaded, this takes its place in the history.
    document.body.appendChild(form).submit();
  }

  // Whoever opens the page afresh may want a fresh form, so they are asked.
  function offer(form, work) {
    const note = form.querySelector("#left-work");
    note.hidden = false;
    note.querySelector("[data-put-back]").onclick = () => putBack(work, form.elements.csrfmiddlewaretoken.value);
    note.querySelector("[data-discard]").onclick = () => {
      forget(work);
      note.hidden = true;
    };
  }

  // What became of the last form shows on the page that follows it.
  function noteOutcome() {
    const [work] = keptForms();
    if (!work || work.state === "saved") return;
    const afterLogin = new URLSearchParams(location.search).get("next");
    if (afterLogin && addressOf(new URL(afterLogin, location)) === work.address) {
      replaceKept(work.key, { ...work, state: "awaits login" });
    } else if (work.state === "submitted" && wasCarriedOut()) {
      forget(work);
      // Back to a stored row shows it as it is stored. Any other form is still as it was filled in.
      const isOfStoredRow = work.fields.some(([name]) => name === "seen");
      if (!isOfStoredRow) replaceKept(work.key, { ...work, files: [], state: "saved" });
    } else if (work.state === "submitted") {
      replaceKept(work.key, { ...work, state: "left" });
    }
  }

  // A form that is carried out leads on to another page, or answers with a secret and no form.
  function wasCarriedOut() {
    return arrival.type === "navigate" && (arrival.redirectCount > 0 || document.querySelector("#secret"));
  }

  // Back fetches a form afresh, with a new key. So the keys are kept with the page's place in the
  // history, and the form stays the one that it was. This also makes that place a plain GET, to
  // which the browser returns without asking to submit anything again.
  function keepKeys(form, isShownAgain) {
    const kept = (arrival.type === "back_forward" && !isShownAgain && history.state?.formKeys) || {};
    for (const input of form.querySelectorAll("[data-key], [type=hidden][name=token]")) {
      input.value = kept[input.name] ??= input.value;
    }
    history.replaceState({ ...history.state, formKeys: kept }, "");
  }

  function watch(form, { key, user }, isShownAgain) {
    const contents = () => JSON.stringify([fieldsOf(form), fileNames(form)]);
    const atFirst = contents();
    let state = "left";
    hasUnsavedWork = () => isShownAgain || contents() !== atFirst;
    const work = () => ({ key, user, state, address: addressOf(location), fields: fieldsOf(form), files: fileNames(form) });

    function keep() {
      if (isKeeping) replaceKept(key, hasUnsavedWork() ? work() : null);
    }

    form.addEventListener("input", () => (state = "left"));
    form.addEventListener("change", ({ target }) => target.type === "file" && keepFiles(form, key));
    document.addEventListener("submit", (event) => {
      if (event.target !== form || event.defaultPrevented) return;
      state = "submitted";
      keep();
      keepFiles(form, key);
    });
    form.querySelector("#put-back [data-discard]")?.addEventListener("click", () => {
      isKeeping = false;
      forget(work());
      location.replace(addressOf(location));
    });
    addEventListener("pagehide", keep);
    // A phone drops a tab in the background without any further event.
    document.addEventListener("visibilitychange", () => document.hidden && keep());
  }

  document.addEventListener("DOMContentLoaded", () => {
    // The next person at this computer finds nothing.
    document.querySelector("#logout-form")?.addEventListener("submit", () => {
      isKeeping = false;
      sessionStorage.removeItem(STORE);
      indexedDB.deleteDatabase(STORE);
    });
    noteOutcome();
    const keyInput = document.querySelector("[data-key]");
    if (!keyInput) return;
    const { form, dataset: { user, postedKey } } = keyInput;
    const keyBeforeReload = arrival.type === "reload" && history.state?.formKeys?.[keyInput.name];
    keepKeys(form, postedKey);

    const own = keptForms().filter((work) => work.user === user && work.address === addressOf(location));
    const unsaved = own.filter((work) => work.state !== "saved");
    if (postedKey) {
      const posted = own.find((work) => work.key === postedKey);
      if (posted) replaceKept(postedKey, null); // this page holds it now
      if (posted?.files.length) putFilesBack(form, posted);
    } else {
      const interrupted =
        own.find((work) => work.key === keyInput.value) ??
        unsaved.find((work) => work.key === keyBeforeReload || work.state === "awaits login");
      if (interrupted) return putBack(interrupted, form.elements.csrfmiddlewaretoken.value);
      if (unsaved.length) offer(form, unsaved[0]);
    }
    watch(form, { key: keyInput.value, user }, Boolean(postedKey));
  });

  // After the session ends, a request in the background is answered with the login page.
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (!new URL(detail.xhr.responseURL).pathname.endsWith("/login/")) return;
    detail.shouldSwap = false;
    if (hasUnsavedWork()) document.querySelector("#logged-out").hidden = false;
    else location.reload();
  });
})();
