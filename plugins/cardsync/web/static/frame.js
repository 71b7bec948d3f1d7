// Fits the page into Airflow's. Every view and form works without this.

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
