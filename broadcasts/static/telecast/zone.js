// Tells the server this browser's time zone. broadcasts/admin/frame/own_zone.py is the other half.
{
  const page = new URL(document.currentScript.src).searchParams;
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `browser_zone=${own}`;
  const isStored = () => document.cookie.split("; ").includes(cookie);

  const wasStored = isStored();
  document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
  // Only when the cookie is new, or a zone that the server does not know would reload for ever.
  if (!wasStored && isStored() && page.has("reload") && page.get("zone") !== own) location.reload();

  document.addEventListener("formdata", ({ target, formData }) => {
    if (target.querySelector("[type=datetime-local]")) formData.set("page_zone", page.get("zone"));
  });
}
