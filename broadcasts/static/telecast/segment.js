// Edits a segment's conditions, which a hidden input holds as JSON.
const { fields } = JSON.parse(document.querySelector("#choices").textContent);
const stored = document.querySelector("[name=conditions]");
const list = document.querySelector("#conditions");
// The server reads numbers, because a browser's number box drops the comma of 99,95.
const INPUT_TYPES = { number: "text", days: "text", date: "date", text: "text" };
const conditions = JSON.parse(stored.value || "[]") ?? [];

function offer(select, options, wanted) {
  select.replaceChildren(...options.map(([value, label]) => new Option(label, value, false, value === wanted)));
  return select.value;
}

const labelled = (entries) => Object.entries(entries).map(([key, entry]) => [key, entry.label]);

function fill(row, condition) {
  const part = (name) => row.querySelector(`[data-part=${name}]`);
  condition.field = offer(part("field"), labelled(fields), condition.field);
  const field = fields[condition.field];
  condition.operator = offer(part("operator"), labelled(field.operators), condition.operator);
  const named = offer(part("name"), field.names ?? [], condition.name);
  condition.name = field.names ? named : undefined;
  const needs = condition.field === "language" ? "choice" : field.operators[condition.operator].value;
  if (needs === "choice") condition.value = offer(part("choice"), field.options, condition.value);
  const { unit } = field.operators[condition.operator];
  condition.count = unit ? (condition.count ?? "3") : undefined;
  Object.assign(part("count"), { hidden: !unit, value: condition.count ?? "" });
  Object.assign(part("unit"), { hidden: !unit, textContent: unit });
  part("name").hidden = !field.names;
  part("choice").hidden = needs !== "choice";
  Object.assign(part("value"), { hidden: !INPUT_TYPES[needs], type: INPUT_TYPES[needs] ?? "text" });
  part("value").inputMode = needs === "days" ? "numeric" : "text";
  part("value").value = condition.value ?? "";
}

function save() {
  stored.value = JSON.stringify(conditions);
  stored.dispatchEvent(new Event("input", { bubbles: true }));
}

function show(condition) {
  const row = document.querySelector("#condition").content.firstElementChild.cloneNode(true);
  fill(row, condition);
  row.addEventListener("input", ({ target }) => {
    const part = target.dataset.part;
    condition[part === "choice" ? "value" : part] = target.value;
    if (part === "field") condition.value = "";
    if (part === "field" || part === "operator") fill(row, condition);
    save();
  });
  row.querySelector("button").addEventListener("click", () => {
    conditions.splice(conditions.indexOf(condition), 1);
    row.remove();
    save();
  });
  list.append(row);
}

document.querySelector("#add-condition").addEventListener("click", () => {
  conditions.push({});
  show(conditions.at(-1));
  save();
});
if (!conditions.length) conditions.push({});
conditions.forEach(show);
save();
