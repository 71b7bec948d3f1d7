// Fits the page into Airflow's. Every view and form works without this, but for the Print button.

// Airflow keeps the chosen appearance in local storage. Without a choice, the system's applies.
function followTheme() {
  const theme = localStorage.getItem("theme");
  document.documentElement.style.colorScheme = theme === "light" || theme === "dark" ? theme : "";
}
followTheme();
addEventListener("storage", followTheme);

// A link to a DAG would open a second Airflow inside the frame, so it goes to Airflow's own router.
addEventListener("click", (event) => {
  const link = event.target.closest("a[data-airflow]");
  if (link && parent !== window && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    parent.history.pushState(null, "", link.href);
    parent.dispatchEvent(new PopStateEvent("popstate"));
  }
});

// Airflow's frame allows neither the print dialog nor new tabs, so Airflow's own page opens a tab, which prints.
addEventListener("click", (event) => {
  const button = event.target.closest("[data-print]");
  if (!button) return;
  event.preventDefault();
  if (parent === window && !button.href) return print();
  const link = parent.document.createElement("a");
  link.href = `${button.href ?? location.href}#print`;
  link.target = "_blank";
  link.click();
});
if (location.hash === "#print") {
  addEventListener("load", () => {
    history.replaceState(null, "", location.pathname + location.search);
    print();
  });
}

// An export is only as new as its file, however late it is uploaded. One that is too large needn't be sent at all.
addEventListener("change", ({ target }) => {
  const file = target.matches("[data-most-bytes]") && target.files[0];
  if (!file) return;
  const most = Number(target.dataset.mostBytes);
  target.form.elements.saved_at.value = file.lastModified;
  target.setCustomValidity(file.size > most ? `The file is larger than the limit of ${most / 2 ** 20} MiB. Zip it.` : "");
});

// A file that was just made is downloaded once. A second copy from a reload could get imported too.
addEventListener("load", () => {
  const link = document.querySelector("a[data-start]");
  if (!link) return;
  history.replaceState(null, "", location.pathname);
  link.click();
});

// A refused form comes back under the address that it was posted to, where a reload would post it again.
addEventListener("DOMContentLoaded", () => {
  const refusal = document.querySelector("[data-address]");
  if (refusal) history.replaceState(null, "", refusal.dataset.address);
});

// A reload would cancel a click, or the last reload, that still awaits its answer. After a download the view stays.
let leavingUntil = 0;
addEventListener("beforeunload", () => (leavingUntil = Date.now() + 30000));

// A view of work that is under way loads itself again, but never under a person who is filling in a form.
setInterval(() => {
  const busy = document.querySelector("details.confirm[open], input:focus") || !getSelection().isCollapsed;
  const hasChosenAFile = document.querySelector("input[type=file]")?.value;
  const leaving = Date.now() < leavingUntil;
  if (document.querySelector("[data-live]") && !busy && !hasChosenAFile && !leaving && !document.hidden) location.reload();
}, 5000);
