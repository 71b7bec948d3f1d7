// Makes picking and packing quick. The forms work without it.

// A tick or a scanned number outlasts a reload. `data-keep` lists the keys that this browser stores it under.
const KEPT = "cardsync.kept";
const KEPT_FOR_MS = 7 * 24 * 60 * 60 * 1000;

function readKept() {
  const entries = Object.entries(JSON.parse(localStorage.getItem(KEPT) ?? "{}"));
  return Object.fromEntries(entries.filter(([, { at }]) => Date.now() - at < KEPT_FOR_MS));
}

function keep(field) {
  const kept = readKept();
  const value = field.type === "checkbox" ? field.checked : field.value;
  for (const key of JSON.parse(field.dataset.keep)) kept[key] = { value, at: Date.now() };
  localStorage.setItem(KEPT, JSON.stringify(kept));
}

function restore(field, kept) {
  const values = JSON.parse(field.dataset.keep).map((key) => kept[key]?.value);
  if (values.every((value) => value === undefined)) return;
  if (field.type !== "checkbox") {
    field.value = values[0];
    return;
  }
  // A card that sold again after it was picked is only partly picked.
  field.checked = values.every(Boolean);
  field.indeterminate = !field.checked && values.some(Boolean);
}

addEventListener("input", ({ target }) => target.dataset.keep && keep(target));

const tickOf = (tracking) => tracking.parentElement.querySelector("[type=checkbox]");
const trackingFields = () => [...document.querySelectorAll("[data-tracking]")];
const isUnfilled = (tracking) => !tracking.value.trim() && !tickOf(tracking).checked;

addEventListener("DOMContentLoaded", () => {
  const fields = document.querySelectorAll("[data-keep]");
  // A form that has come back has what was last typed, also for an order that has changed and so has a new key.
  if (document.querySelector("[data-came-back]")) return fields.forEach(keep);
  const kept = readKept();
  for (const field of fields) restore(field, kept);
  // A view doesn't load itself again while the cursor is in a field, and new orders are on their way.
  if (!document.querySelector("[data-reading]")) trackingFields().find(isUnfilled)?.focus();
});

// A person who has looked at the form doesn't press its button this soon after another key.
const SCANNER_MS = 300;
let lastKeyAt = -Infinity;

// A barcode scanner types the number and then Enter or Tab, which leads to the next order, and at last to the button.
addEventListener("keydown", (event) => {
  const field = event.target;
  const isFromAScanner = event.timeStamp - lastKeyAt < SCANNER_MS;
  lastKeyAt = event.timeStamp;
  if (!field.form?.querySelector("[data-scan]")) return;
  const endsANumber = event.key === "Tab" && !event.shiftKey && field.matches("[data-tracking]") && field.value;
  if (event.key !== "Enter" && !endsANumber) return;
  // Some scanners end with two line ends. The second must not press the button.
  if (field.matches("input") || isFromAScanner) event.preventDefault();
  if (!field.matches("input")) return;
  // Nor may it pass over an order, which would give each later one its neighbour's number.
  if (field.matches("[data-tracking]") && isUnfilled(field)) return;
  const stops = [...field.form.querySelectorAll("input[type=text], button.primary")];
  const following = stops.filter((stop) => field.compareDocumentPosition(stop) & Node.DOCUMENT_POSITION_FOLLOWING);
  const next = following.find((stop) => !stop.matches("[data-tracking]") || isUnfilled(stop));
  next?.focus();
  next?.scrollIntoView({ block: "center" });
});

addEventListener("click", ({ target }) => {
  if (!target.matches("[data-tick-the-rest]")) return;
  for (const tick of trackingFields().filter(isUnfilled).map(tickOf)) {
    tick.checked = true;
    keep(tick);
  }
});
