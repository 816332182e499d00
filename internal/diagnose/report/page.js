const list = document.getElementById("tables");
const tables = [...list.children];
const summaries = tables.map((table) => (table.dataset.name + table.querySelector("summary").textContent).toLowerCase());

const filter = document.getElementById("filter");
filter.hidden = tables.length < 2;
filter.addEventListener("input", () => {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  tables.forEach((table, i) => (table.hidden = !words.every((word) => summaries[i].includes(word))));
  const shown = tables.filter((table) => !table.hidden).length;
  document.getElementById("shown").textContent = words.length ? `${shown.toLocaleString("en")} of ${tables.length.toLocaleString("en")} shown` : "";
});

const sorters = [...document.querySelectorAll("[data-sort]")];
for (const button of sorters) {
  button.addEventListener("click", () => {
    const key = button.dataset.sort;
    const direction = key === "average" ? 1 : -1;
    const byName = (a, b) => a.dataset.name.localeCompare(b.dataset.name);
    const byNumber = (a, b) => direction * (a.dataset[key] - b.dataset[key]);
    list.append(...[...tables].sort(key === "name" ? byName : byNumber));
    sorters.forEach((other) => other.setAttribute("aria-pressed", other === button));
    document.querySelector("h2").textContent = key === "harm" ? "Worst first" : `By ${button.textContent.toLowerCase()}`;
  });
}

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
