const list = document.getElementById("tables");
const tables = [...list.children];
const filter = document.getElementById("filter");
const sorters = [...document.querySelectorAll("[data-sort]")];
const sections = [...document.querySelectorAll("details[data-name]")];

// The view is kept in the history entry, so that it survives Back and a refresh.
const view = { filter: "", sort: "harm", reversed: false, open: {}, ...history.state };

function remember() {
  history.replaceState(view, "");
}

function applyFilter() {
  const words = view.filter.toLowerCase().split(/\s+/).filter(Boolean);
  for (const table of tables) {
    table.hidden = !words.every((word) => table.dataset.search.includes(word));
  }
  const shown = tables.filter((table) => !table.hidden).length;
  const count = `${shown.toLocaleString("en")} of ${tables.length.toLocaleString("en")} shown`;
  document.getElementById("shown").textContent = words.length ? count : "";
}

function applySort() {
  const key = view.sort;
  const usuallyAscending = key === "name" || key === "average";
  const ascending = usuallyAscending !== view.reversed;
  const byName = (a, b) => a.dataset.name.localeCompare(b.dataset.name, "en", { numeric: true });
  const byNumber = (a, b) => a.dataset[key] - b.dataset[key];
  // The page's own order is by harm, but with broken tables first.
  const byRank = (a, b) => b.dataset.rank - a.dataset.rank;
  const compare = { name: byName, harm: byRank }[key] ?? byNumber;
  list.append(...[...tables].sort((a, b) => (ascending ? compare(a, b) : compare(b, a))));
  for (const button of sorters) {
    const active = button.dataset.sort === key;
    button.setAttribute("aria-pressed", active);
    button.dataset.arrow = active ? (ascending ? "↑" : "↓") : "";
  }
  const column = sorters.find((button) => button.dataset.sort === key).textContent.toLowerCase();
  const byHarm = view.reversed ? "Best first" : "Worst first";
  document.getElementById("order").textContent = key === "harm" ? byHarm : `By ${column}`;
}

filter.hidden = tables.length < 2;
filter.value = view.filter;
filter.addEventListener("input", () => {
  view.filter = filter.value;
  applyFilter();
  remember();
});

for (const button of sorters) {
  button.addEventListener("click", () => {
    view.reversed = view.sort === button.dataset.sort && !view.reversed;
    view.sort = button.dataset.sort;
    applySort();
    remember();
  });
}

for (const section of sections) {
  if (Object.hasOwn(view.open, section.dataset.name)) {
    section.open = view.open[section.dataset.name];
  }
  section.querySelector("summary").addEventListener("click", () => {
    view.open[section.dataset.name] = !section.open;
    remember();
  });
}
applyFilter();
applySort();

// Paper has no way to open a row.
let openedForPrint = [];
addEventListener("beforeprint", () => {
  const wanted = ":is(.table:not(.good), .table:has(.cause), .notice):not([open])";
  openedForPrint = [...document.querySelectorAll(wanted)];
  openedForPrint.forEach((section) => (section.open = true));
});
addEventListener("afterprint", () => openedForPrint.forEach((section) => (section.open = false)));

for (const block of document.querySelectorAll("pre")) {
  const button = Object.assign(document.createElement("button"), { className: "copy", textContent: "Copy" });
  button.addEventListener("click", async () => {
    const code = block.querySelector("code");
    getSelection().selectAllChildren(code);
    await navigator.clipboard?.writeText(code.textContent);
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
  });
  block.append(button);
}

// A live page loads again once its reader pauses. It asks first, so that it outlasts a restart of the service.
const refreshSeconds = Number(document.body.dataset.refresh);
let refreshTimer;

function scheduleRefresh() {
  clearTimeout(refreshTimer);
  refreshTimer = setTimeout(refresh, 1000 * refreshSeconds);
}

async function refresh() {
  const answers = await fetch("healthz").then(() => true, () => false);
  document.getElementById("stale").hidden = answers;
  if (answers) {
    location.reload();
  } else {
    scheduleRefresh();
  }
}

if (refreshSeconds) {
  for (const activity of ["keydown", "pointerdown", "wheel"]) {
    addEventListener(activity, scheduleRefresh, { passive: true });
  }
  scheduleRefresh();
}
