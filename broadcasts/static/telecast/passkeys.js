// Makes or uses a passkey when its form is submitted, and then posts the browser's answer.
// The form's data-passkey says which: "create", "get", or "find" when nobody has given a name yet.
for (const form of document.querySelectorAll("form[data-passkey]")) {
  const problem = form.querySelector("[data-problem]");
  const given = () => JSON.parse(document.querySelector("#passkey-options").textContent);
  const fetched = async () => (await fetch(form.action, { headers: { Accept: "application/json" } })).json();
  const ask = {
    create: () => webauthnJSON.create(given().creation_options),
    get: () => webauthnJSON.get(given().request_options),
    find: async () => webauthnJSON.get((await fetched()).request_options),
  }[form.dataset.passkey];
  let isAsking = false;

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isAsking) return;
    isAsking = problem.hidden = true;
    try {
      form.elements.credential.value = JSON.stringify(await ask());
      form.submit();
    } catch {
      isAsking = problem.hidden = false;
    }
  });
  addEventListener("pageshow", () => (isAsking = false));
}
